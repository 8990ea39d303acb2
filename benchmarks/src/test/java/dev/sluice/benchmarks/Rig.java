package dev.sluice.benchmarks;

import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http;
import dev.sluice.app.fixture.Upstream;
import dev.sluice.redis.fixture.Ports;
import dev.sluice.redis.fixture.Processes;
import dev.sluice.redis.fixture.RedisProcess;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.commons.text.StringSubstitutor;
import org.springframework.util.FileSystemUtils;

/** The upstream, and the gateways in front of it. Each gateway has a Redis of its own. */
final class Rig implements AutoCloseable {
    static final String LIMIT = "RateLimit=100000000/min,header:X-Key";
    static final String BREAKER = "CircuitBreaker";

    static final String PEER_SCRIPT = "peer-bucket.lua";
    private static final String ONE_CORE = "-XX:ActiveProcessorCount=1";

    private final int upstreamPort = Ports.free();
    /** Where nginx's workers, which run as nobody, may read. */
    private final Path files = Processes.unchecked(() -> Files.createTempDirectory(
            "sluice-benchmark", PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwxr-xr-x"))));

    private final Process upstream = nginx("upstream.conf", Map.of("port", upstreamPort, "folder", files));

    private final Upstream echo = new Upstream("echo");

    Rig() {
        await().until(() -> Ports.isListening(upstreamPort));
        Cores.pin(upstream.toHandle(), Cores.EVERYTHING_ELSE);
    }

    int upstreamPort() {
        return upstreamPort;
    }

    /** An upstream for WebSockets. */
    String echoUrl() {
        return echo.url();
    }

    /** A configuration with the routes that every contender has. */
    Config config() {
        return config(0);
    }

    Config config(int routesBefore) {
        Config config = new Config("http://127.0.0.1:" + upstreamPort);
        IntStream.range(0, routesBefore).forEach(i -> config.route("service" + i, LIMIT, BREAKER));
        return config.route("open", LIMIT, BREAKER).route("tight", "RateLimit=1/s,header:X-Key", BREAKER);
    }

    /** The path below a route at which the upstream serves so many bytes. */
    String sized(int bytes) {
        Processes.unchecked(() -> Files.write(files.resolve("" + bytes), new byte[bytes]));
        return "/sized/" + bytes;
    }

    /** ROWS picks a long suite's rows by a pattern. */
    static boolean isPicked(String row) {
        return Pattern.compile(System.getenv().getOrDefault("ROWS", ""))
                .matcher(row)
                .find();
    }

    static RedisProcess redis() {
        return pinned(RedisProcess.redis());
    }

    static RedisProcess pinned(RedisProcess redis) {
        Cores.pin(redis.handle(), Cores.EVERYTHING_ELSE);
        return redis;
    }

    static Contender sluice(String name, Config config) {
        RedisProcess redis = redis();
        return sluice(name, config.set("spring.data.redis.url", redis.url()), List.of(redis));
    }

    /** Through the launcher, as scripts/run starts it. */
    static Contender sluice(String name, Config config, List<RedisProcess> stores) {
        List<String> launcher =
                GatewayProcess.script(ONE_CORE + " " + System.getenv().getOrDefault("SLUICE_OPTS", ""));

        long start = System.nanoTime();
        GatewayProcess gateway =
                GatewayProcess.launch(launcher, GatewayProcess.write(config)).ready();

        return new Contender(
                name,
                gateway.process().toHandle(),
                "http://127.0.0.1:" + gateway.port(),
                stores,
                (System.nanoTime() - start) / 1e9);
    }

    Contender stock() {
        return peer("stock Spring Cloud Gateway", values -> stockProcess("stock.yml", values));
    }

    static Process stockProcess(String configuration, Map<String, Object> values) {
        Path file = filled(configuration, values);
        return Processes.start(
                file.resolveSibling("log"),
                List.of(
                        GatewayProcess.JAVA,
                        ONE_CORE,
                        "-jar",
                        GatewayProcess.ROOT
                                .resolve("peers/stock-gateway/target/stock-gateway.jar")
                                .toString(),
                        "--spring.config.location=file:" + file));
    }

    Contender traefik() {
        return peer("Traefik", values -> {
            Path file = filled("traefik.yml", values);
            return Processes.start(
                    file.resolveSibling("log"),
                    List.of(
                            "env",
                            "GOMAXPROCS=1",
                            "traefik",
                            "--global.checknewversion=false",
                            "--global.sendanonymoususage=false",
                            "--entrypoints.web.address=127.0.0.1:" + values.get("port"),
                            "--providers.file.filename=" + file));
        });
    }

    Contender nginxWithLua() {
        return peer("nginx + Lua", values -> nginx("nginx-lua.conf", values));
    }

    /** Ready means that it has forwarded a request. */
    private Contender peer(String name, Function<Map<String, Object>, Process> start) {
        RedisProcess redis = redis();
        int port = Ports.free();
        long startNanos = System.nanoTime();
        Process process = start.apply(Map.of(
                "port",
                port,
                "upstream",
                upstreamPort,
                "echo",
                echoUrl(),
                "redis",
                redis.port(),
                "script",
                resource(PEER_SCRIPT)));
        await().atMost(Duration.ofSeconds(60))
                .pollInterval(Duration.ofMillis(25))
                .until(() -> Ports.isListening(port)
                        && new Http(port).raw("GET /open/x", "X-Key: 1").startsWith("HTTP/1.1 200"));
        return new Contender(
                name,
                process.toHandle(),
                "http://127.0.0.1:" + port,
                List.of(redis),
                (System.nanoTime() - startNanos) / 1e9);
    }

    private static Process nginx(String configuration, Map<String, Object> values) {
        Path file = filled(configuration, values);
        return Processes.start(
                file.resolveSibling("log"),
                List.of("nginx", "-e", "stderr", "-p", file.getParent().toString(), "-c", file.toString()));
    }

    private static Path filled(String template, Map<String, Object> values) {
        return Processes.unchecked(() -> Files.writeString(
                Processes.scratchFolder().resolve(template), StringSubstitutor.replace(resource(template), values)));
    }

    static String resource(String name) {
        return Processes.unchecked(() -> Files.readString(Path.of("src/test/resources", name)));
    }

    @Override
    public void close() {
        upstream.destroy();
        echo.close();
        FileSystemUtils.deleteRecursively(files.toFile());
    }
}
