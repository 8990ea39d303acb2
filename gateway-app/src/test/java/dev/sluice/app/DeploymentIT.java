package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.ConfigMap;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http;
import dev.sluice.app.fixture.Http.Response;
import dev.sluice.app.fixture.ProxyProcess;
import dev.sluice.app.fixture.Upstream;
import dev.sluice.redis.fixture.Ports;
import dev.sluice.redis.fixture.Processes;
import dev.sluice.redis.fixture.RedisProcess;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.util.FileSystemUtils;
import tools.jackson.databind.json.JsonMapper;

/**
 * The files that compose and Kubernetes mount, run as local processes from the Dockerfile's layers and by its entry
 * point. Environment variables move their addresses to the loopback.
 */
@Tag("patient")
class DeploymentIT {
    private static final String DOCKERFILE = read("Dockerfile").replace("\\\n", "");
    private static final Path IMAGE = Processes.scratchFolder();

    @BeforeAll
    static void layOutTheImage() throws IOException {
        Path layers = Processes.scratchFolder();
        Processes.run(
                GatewayProcess.JAVA,
                "-Djarmode=tools",
                "-jar",
                GatewayProcess.JAR.toString(),
                "extract",
                "--layers",
                "--destination",
                layers.toString());
        for (String layer : inDockerfile("COPY --from=build /layers/(\\S+)")) {
            FileSystemUtils.copyRecursively(layers.resolve(layer), IMAGE);
        }
        Files.copy(
                GatewayProcess.ROOT.resolve(
                        inDockerfile("COPY --chmod=755 (scripts/\\S+)").get(0)),
                IMAGE.resolve("sluice"),
                StandardCopyOption.COPY_ATTRIBUTES);
        // In the image the launcher cannot write beside the jar. This keeps it from doing so here, even as root.
        Files.createFile(IMAGE.resolve(".sluice-cache"));
    }

    @Test
    void theComposeGatewaysShareALimitFallBackAndOutliveEachOther() throws IOException {
        Path failing = Processes.scratchFolder().resolve("failing");
        try (RedisProcess redis = RedisProcess.redis("appendonly yes", "maxmemory-policy noeviction");
                ProxyProcess catalog = demoService(failing.resolveSibling("never"));
                ProxyProcess stock = demoService(failing);
                GatewayProcess a = composeGateway(redis, catalog, stock);
                GatewayProcess b = composeGateway(redis, catalog, stock);
                ProxyProcess balancer = ProxyProcess.nginx(
                        "deploy/balancer.conf",
                        "8080",
                        Map.of(
                                "gateway-1:8080", "127.0.0.1:" + a.ready().port(),
                                "gateway-2:8080", "127.0.0.1:" + b.ready().port()))) {
            Http http = balancer.http();
            Processes.run(command("HEALTHCHECK", "8081", String.valueOf(a.adminPort()))
                    .toArray(String[]::new));

            List<Response> answers = IntStream.range(0, 14)
                    .mapToObj(i -> http.get("/catalog/1", "X-Forwarded-For", "192.0.2." + i))
                    .toList();
            assertThat(List.of(Http.count(answers, 200), Http.count(answers, 429)))
                    .containsExactly(10L, 4L);
            assertThat(answers.stream()
                            .map(answer -> answer.header("X-Gateway"))
                            .distinct())
                    .hasSize(2);

            Files.createFile(failing);
            for (int i = 0; i < 12; i++) {
                assertThat(http.get("/stock/1").body()).isEqualTo("{\"fallback\":true}");
            }
            assertThat(a.admin().get("/actuator/prometheus").body())
                    .contains("sluice_breaker_state{breaker=\"stock\"} 2.0");
            Files.delete(failing);
            await().atMost(Duration.ofSeconds(20))
                    .until(() -> http.get("/stock/1").body().contains("servedBy"));

            a.close();
            assertThat(http.statuses(4, "/catalog/1")).containsOnly(429);
        }
    }

    @Test
    void theKubernetesGatewayUsesItsSecretsReloadsInPlaceAndDrains() throws IOException {
        String yaml = read("k8s/gateway.yml");
        ConfigMap configMap = new ConfigMap(yaml);
        try (RedisProcess redis = RedisProcess.redis("requirepass for-redis");
                Upstream api = new Upstream("api");
                GatewayProcess pod = container(
                                configMap.file(),
                                "REDIS_PASSWORD=for-redis",
                                "ADMIN_TOKEN=for-admin",
                                "SPRING_DATA_REDIS_HOST=127.0.0.1",
                                "SPRING_DATA_REDIS_PORT=" + redis.port(),
                                "API_URL=" + api.url(),
                                // By these two, Spring Boot knows that it is on Kubernetes.
                                "KUBERNETES_SERVICE_HOST=127.0.0.1",
                                "KUBERNETES_SERVICE_PORT=" + Ports.free())
                        .ready()) {
            Http http = pod.http();
            Http admin = pod.admin();
            assertThat(found("httpGet: \\{path: ([^,]+)", read("k8s/deployment.yml")))
                    .hasSize(3)
                    .allSatisfy(probe -> assertThat(admin.get(probe).status()).isEqualTo(200));
            assertThat(admin.get("/actuator/health").body()).contains("\"type\":\"redis\"", "\"available\":true");
            assertThat(admin.get("/actuator/limits").status()).isEqualTo(401);
            assertThat(admin.get("/actuator/limits", "Authorization", "Bearer for-admin")
                            .status())
                    .isEqualTo(200);

            assertThat(Http.count(http.burst(12, "/hello"), 200)).isEqualTo(10);
            assertThat(http.get("/hello", "X-Forwarded-For", "192.0.2.1").status())
                    .isEqualTo(429);

            configMap.update(yaml.replace("RateLimit=10/min", "RateLimit=12/min"));
            await().until(() -> http.get("/hello").status() == 200);
            assertThat(http.statuses(2, "/hello")).containsExactly(200, 429);

            pod.process().destroy();
            await().until(() -> admin.get("/actuator/health/readiness").status() == 503);
            assertThat(admin.get("/actuator/health/liveness").status()).isEqualTo(200);
            assertThat(http.get("/api/orders").body()).isEqualTo("api");
        }
    }

    private static ProxyProcess demoService(Path failing) {
        return ProxyProcess.nginx("deploy/upstream.conf", "8080", Map.of("-f /tmp/failing", "-f '" + failing + "'"));
    }

    private static GatewayProcess composeGateway(RedisProcess redis, ProxyProcess catalog, ProxyProcess stock) {
        return container(
                GatewayProcess.ROOT.resolve("deploy/gateway/gateway.yml"),
                "SPRING_DATA_REDIS_URL=" + redis.url(),
                "SLUICE_TRUSTEDPROXIES=127.0.0.1",
                "CATALOG_URL=" + catalog.url(),
                "STOCK_URL=" + stock.url());
    }

    private static GatewayProcess container(Path file, String... variables) {
        List<String> launcher = new ArrayList<>(List.of(
                "env",
                "PATH=" + Path.of(GatewayProcess.JAVA).getParent() + File.pathSeparator + System.getenv("PATH"),
                "JAVA_OPTS=-XX:TieredStopAtLevel=1 -Xmx384m",
                "SERVER_ADDRESS=127.0.0.1",
                "MANAGEMENT_SERVER_ADDRESS=127.0.0.1"));
        launcher.addAll(List.of(variables));
        launcher.addAll(command("ENTRYPOINT", "/opt/sluice", "'" + IMAGE + "'").toList());
        return GatewayProcess.launch(launcher, file);
    }

    /** The words of one of the Dockerfile's instructions, with one text replaced. */
    private static Stream<String> command(String instruction, String old, String replacement) {
        String json = inDockerfile("(?m)^" + instruction + "[^\\[]*(.*)").get(0);
        assertThat(json).contains(old);
        return Arrays.stream(JsonMapper.shared().readValue(json, String[].class))
                .map(word -> word.replace(old, replacement));
    }

    private static List<String> inDockerfile(String regex) {
        return found(regex, DOCKERFILE);
    }

    private static List<String> found(String regex, String text) {
        return Pattern.compile(regex)
                .matcher(text)
                .results()
                .map(match -> match.group(1))
                .toList();
    }

    private static String read(String file) {
        return Processes.unchecked(() -> Files.readString(GatewayProcess.ROOT.resolve(file)));
    }
}
