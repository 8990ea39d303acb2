package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Upstream;
import dev.sluice.redis.fixture.SharedRedis;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** The admin API on two nodes: one with a token, one without. */
class AdminIT {
    private static final String[] TOKEN = {"Authorization", "Bearer s3cret"};

    @AutoClose
    private static final Upstream UPSTREAM = new Upstream("upstream");

    private static final Config CONFIG = new Config(UPSTREAM.url())
            .redis(SharedRedis.URL)
            .route("api", Config.rateLimit("rate: 3/h, key: 'header:Key', name: keys"), "CircuitBreaker")
            .route("pair", Config.rateLimit("rate: 3/h, key: ip+route+method, name: pair"))
            .route(
                    "metered",
                    Config.rateLimit("rate: 1/h, shadow: true, name: trial"),
                    Config.rateLimit("rate: 2/s, burst: 1, max-wait: 2s, name: pace"),
                    Config.filter("ConcurrencyLimit", "max: 9, name: slots"))
            .route("strict", Config.rateLimit("rate: 3/h, key: 'header:Key', on-missing-key: deny"))
            .rawRoute("id: everything, uri: 'no://op', filters: [Respond=418]");

    @AutoClose
    private static final GatewayProcess OPEN = GatewayProcess.watched(CONFIG);

    @AutoClose
    private static final GatewayProcess GUARDED = GatewayProcess.shipped(CONFIG.set("sluice.admin.token", "s3cret"));

    @BeforeAll
    static void ready() {
        OPEN.ready();
        GUARDED.ready();
    }

    @Test
    void healthAndMetricsAreOpenAndTheRestNeedsLocalhostOrTheToken() {
        for (String path : List.of("/actuator/health/liveness", "/actuator/health/readiness", "/actuator/prometheus")) {
            assertThat(List.of(OPEN, GUARDED))
                    .allSatisfy(node -> assertThat(node.admin().raw("GET " + path, "Host: pod.example"))
                            .startsWith("HTTP/1.1 200"));
        }
        for (String path : List.of("/", "/actuator/limits", "/actuator/health/../breakers")) {
            assertThat(OPEN.admin().raw("GET " + path)).startsWith("HTTP/1.1 200");
            assertThat(OPEN.admin().raw("GET " + path, "Host: localhost.evil.example"))
                    .startsWith("HTTP/1.1 403");
            assertThat(GUARDED.admin().raw("GET " + path)).startsWith("HTTP/1.1 401");
            assertThat(GUARDED.admin().raw("GET " + path, "Authorization: Bearer s3cre"))
                    .startsWith("HTTP/1.1 401");
            assertThat(GUARDED.admin().raw("GET " + path, "Host: pod.example", "Authorization: Bearer s3cret"))
                    .startsWith("HTTP/1.1 200");
        }
    }

    @Test
    void thePortsServeNothingOfEachOthers() {
        assertThat(Stream.of("/", "/actuator/limits", "/actuator/health", "/actuator/prometheus")
                        .map(path -> OPEN.http().get(path).status()))
                .containsOnly(418);
        assertThat(OPEN.admin().get("/api").status()).isEqualTo(404);
    }

    @Test
    void aKeyIsLookedUpWithoutBeingChargedAndResetOnEveryNode() {
        String key = "/actuator/limits/api/keys?key=a%2Bb";
        OPEN.http().get("/api", "Key", "a+b");
        assertThat(Stream.generate(() -> GUARDED.admin()
                                .get(key, TOKEN)
                                .json()
                                .get("remaining")
                                .asInt())
                        .limit(2))
                .containsOnly(2);
        assertThat(OPEN.http().statuses(3, "/api", "Key", "a+b")).containsExactly(200, 200, 429);

        assertThat(GUARDED.admin()
                        .send("DELETE", key, "", TOKEN)
                        .json()
                        .get("remaining")
                        .asInt())
                .isEqualTo(3);
        await().atMost(Duration.ofMillis(1500))
                .until(() -> OPEN.http().get("/api", "Key", "a+b").status() == 200);
    }

    @Test
    void keysWithSeveralPartsAndStandInsCanBeLookedUp() {
        OPEN.http().get("/pair");
        OPEN.http().get("/api");
        assertThat(OPEN.admin()
                        .get("/actuator/limits/pair/pair?key=127.0.0.1&key=GET")
                        .json()
                        .get("remaining")
                        .asInt())
                .isEqualTo(2);
        assertThat(OPEN.admin()
                        .get("/actuator/limits/api/keys?address=127.0.0.1")
                        .json()
                        .get("remaining")
                        .asInt())
                .isEqualTo(2);
        assertThat(OPEN.admin().get("/actuator/limits/pair/pair?key=127.0.0.1").body())
                .contains("for each of: ip, method");
        assertThat(OPEN.admin().get("/actuator/limits/pair/other?key=1").status())
                .isEqualTo(404);
    }

    @Test
    void aRequestWithoutItsKeyCountsAsRefused() {
        assertThat(OPEN.http().get("/strict").status()).isEqualTo(403);
        await().untilAsserted(() -> assertThat(
                        OPEN.admin().get("/actuator/prometheus").body())
                .contains("sluice_requests_seconds_count{outcome=\"refused\",route=\"strict\",status=\"4xx\"} 1"));
    }

    @Test
    void aBreakerCanBeForcedAndReleased() {
        Function<String, JsonNode> set = mode ->
                OPEN.admin().send("PUT", "/actuator/breakers/api/" + mode, "").json();
        assertThat(set.apply("open").get("state").asString()).isEqualTo("forced-open");
        assertThat(OPEN.http().get("/api", "Key", "forced").status()).isEqualTo(503);
        assertThat(OPEN.admin().get("/actuator/prometheus").body())
                .contains("sluice_breaker_state{breaker=\"api\"} 3.0");
        set.apply("closed");
        assertThat(IntStream.range(0, 15)
                        .map(i -> OPEN.http()
                                .get("/api", "Key", "failing" + i, "Do-Status", "500")
                                .status()))
                .containsOnly(500);
        assertThat(set.apply("auto").get("state").asString()).isEqualTo("closed");
    }

    @Test
    void metricsCountDecisionsWaitsAndSlotsAndServeTheShippedRulesAndPanels() throws IOException {
        OPEN.http().statuses(2, "/metered");
        OPEN.http().getLater("/metered/held", "Do-Delay", "2000");
        await().until(() -> !UPSTREAM.received("/metered/held").isEmpty());
        String metrics = OPEN.admin().get("/actuator/prometheus").body();
        assertThat(metrics)
                .contains("sluice_decisions_total{limit=\"trial\",outcome=\"shadow-refused\",route=\"metered\"} 2.0")
                .contains("sluice_decisions_total{limit=\"pace\",outcome=\"queued\",route=\"metered\"} 2.0")
                .contains("sluice_wait_seconds_count{limit=\"pace\",route=\"metered\"} 2")
                .contains("sluice_slots{limit=\"slots\",route=\"metered\"} 1.0")
                .contains("sluice_store_available 1.0")
                .doesNotContain("127.0.0.1", "rehearsal");

        Path monitoring = GatewayProcess.ROOT.resolve("monitoring");
        String queries = Files.readString(monitoring.resolve("alerts.yml"))
                + Files.readString(monitoring.resolve("grafana-dashboard.json"));
        assertThat(Pattern.compile("sluice_(?!queue)\\w+")
                        .matcher(queries)
                        .results()
                        .map(MatchResult::group))
                .isNotEmpty()
                .allSatisfy(name -> assertThat(metrics).containsPattern("(?m)^" + name + "[{ ]"));
    }
}
