package dev.sluice.app;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http;
import dev.sluice.app.fixture.SocketServer;
import dev.sluice.redis.fixture.Ports;
import dev.sluice.redis.fixture.Processes;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** The jar and the scripts, as users call them. */
@Tag("patient")
class CommandsIT {
    private record Run(int status, String output) {}

    private static Run sluice(Object... arguments) {
        List<String> command = new ArrayList<>(GatewayProcess.jar());
        Stream.of(arguments).forEach(argument -> command.add(argument.toString()));
        Path output = Processes.scratchFolder().resolve("output");
        int status = Processes.start(output, command)
                .onExit()
                .orTimeout(60, SECONDS)
                .join()
                .exitValue();
        return new Run(
                status, Processes.unchecked(() -> Files.readString(output)).strip());
    }

    @Test
    void theQuickStartAnswersAndThenRefuses() {
        int port = Ports.free();
        Process gateway = Processes.start(
                Processes.scratchFolder().resolve("log"),
                List.of(
                        GatewayProcess.ROOT.resolve("scripts/run").toString(),
                        "--server.port=" + port,
                        "--management.server.port=" + Ports.free()));
        await().atMost(Duration.ofSeconds(120)).until(() -> Ports.isListening(port));
        assertThat(new Http(port).statuses(30, "/hello")).startsWith(200).endsWith(429);
        assertThat(gateway.info().commandLine().orElseThrow()).contains("-XX:SharedArchiveFile");
        Processes.kill(gateway);
    }

    /** The port is taken, so an attempt to open it would have been the error instead. */
    @Test
    void aBadFileStopsTheStartBeforeAPortOpensWithNothingButItsProblems() {
        Path file = Path.of("src/test/resources/broken/limits.yml");
        try (SocketServer taken = new SocketServer(socket -> {})) {
            Run start = sluice(file, "--server.port=" + taken.port());
            assertThat(start).isEqualTo(sluice("check", file));
            assertThat(start.status()).isOne();
            assertThat(start.output())
                    .isEqualTo(
                            Processes.unchecked(() -> Files.readString(Path.of("src/test/resources/broken/limits.txt")))
                                    .strip());
            assertThat(sluice(GatewayProcess.ROOT.resolve("examples/quickstart.yml"), "--server.port=" + taken.port())
                            .output())
                    .endsWith("--management.server.port=N")
                    .doesNotContain("\tat ");
        }
    }

    @Test
    void checkNeedsNoRedisAndWarnsOfKeysThatCallersInvent() {
        Path file = GatewayProcess.write(new Config("http://service")
                .redis("redis://127.0.0.1:" + Ports.free())
                .route("api", "RateLimit=5/s,header:Key"));
        assertThat(sluice("check", file))
                .isEqualTo(
                        new Run(
                                0,
                                "warning: route 'api' is limited only by keys that a caller can invent; add a limit by ip, user or route\ngateway.yml: valid, 1 route(s)"));
    }

    @Test
    void mistakesOnTheCommandLineGetOneClearLine() {
        assertThat(sluice("missing.yml")).isEqualTo(new Run(1, "missing.yml: no such file"));
        assertThat(sluice("a.yml", "--server.port", "80").output())
                .startsWith("Unknown option --server.port; a property is written --name=value");
        assertThat(sluice("--version").output()).matches("sluice \\d+\\.\\d+\\.\\d+");
    }

    @Test
    void aSimulationAgreesWithTheLiveGatewayThatWroteTheLog() {
        Path log = Processes.scratchFolder().resolve("access.log");
        Config config = new Config("no://op")
                .set("sluice", "{trusted-proxies: [127.0.0.1], access-log: '" + log + "'}")
                .route("api", "RateLimit=7/min", "RateLimit=12/h,header:Key", "Respond=200")
                .route("files", Config.rateLimit("rate: 1/min, burst: 4, key: path"), "Respond=200");
        Random random = new Random(1);
        List<Integer> live;
        try (GatewayProcess gateway = GatewayProcess.shipped(config).ready()) {
            live = IntStream.range(0, 300)
                    .mapToObj(i -> gateway.http()
                            .get(
                                    (random.nextBoolean() ? "/api/" : "/files/") + random.nextInt(9) + "?token=secret",
                                    "X-Forwarded-For",
                                    "192.0.2." + random.nextInt(12),
                                    "Key",
                                    "secret" + random.nextInt(5))
                            .status())
                    .toList();
        }
        assertThat(log)
                .content()
                .contains("\"refusedBy\":\"header-key-sliding-window-1h\"")
                .doesNotContain("secret");
        JsonNode report = JsonMapper.shared()
                .readTree(sluice("simulate", GatewayProcess.write(config), log, "--json")
                        .output());
        assertThat(report.get("admitted").asInt()).isEqualTo(Collections.frequency(live, 200));
        assertThat(report.get("refused").asInt())
                .isEqualTo(Collections.frequency(live, 429))
                .isPositive();
    }
}
