package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.ConfigMap;
import dev.sluice.app.fixture.Crowd;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http;
import dev.sluice.app.fixture.Upstream;
import dev.sluice.filters.breaker.Breaker;
import dev.sluice.redis.fixture.Processes;
import dev.sluice.redis.fixture.SharedRedis;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.BinaryOperator;
import java.util.function.LongSupplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("patient")
class ReloadIT {
    @AutoClose
    private final Upstream upstream = new Upstream("upstream");

    private Config config(String rate) {
        return new Config(upstream.url())
                .route("busy", "ConcurrencyLimit=64,route", "RateLimit=1000000/h,route", "CircuitBreaker")
                .route("counted", "RateLimit=" + rate)
                .route("broken", Config.breaker("sliding-window-size: 1, wait-duration-in-open-state: 1h"));
    }

    private static void save(GatewayProcess gateway, Object yaml) {
        awaitReload(gateway, () -> Processes.unchecked(() -> Files.writeString(gateway.file(), yaml.toString())));
    }

    private static void awaitReload(GatewayProcess gateway, Runnable change) {
        LongSupplier handled = () -> gateway.log()
                .lines()
                .filter(line -> line.contains("Reloaded") || line.contains("is not used"))
                .count();
        long before = handled.getAsLong();
        change.run();
        await().atMost(Duration.ofSeconds(5))
                .pollInterval(Duration.ofMillis(20))
                .until(() -> handled.getAsLong() > before);
    }

    @Test
    void aChangedCountKeepsWhatWasUsedAndABadFileKeepsEveryOldRoute() {
        try (GatewayProcess gateway = GatewayProcess.watched(config("3/h")).ready()) {
            Http http = gateway.http();
            http.statuses(3, "/counted");
            http.get("/broken", "Do-Status", "500");
            CompletableFuture<Http.Response> inFlight = http.getLater("/busy", "Do-Delay", "2000");

            save(gateway, config("5/h").set("server.compression.enabled", true).route("added"));
            assertThat(http.statuses(3, "/counted")).containsExactly(200, 200, 429);
            assertThat(List.of(
                            http.get("/added").status(),
                            http.get("/broken").status(),
                            inFlight.join().status()))
                    .containsExactly(200, 503, 200);
            await().until(() -> gateway.log().contains("These changes need a restart: server.compression.enabled"));

            gateway.expectError("is not used");
            for (Object bad : List.of(config("99/h").route("typo", "RateLimt=1/s"), "routes: [", "")) {
                save(gateway, bad);
                assertThat(List.of(
                                http.get("/added").status(),
                                http.get("/counted").status()))
                        .containsExactly(200, 429);
            }
            assertThat(gateway.log())
                    .contains("route 'typo': unknown filter 'RateLimt'; did you mean 'RateLimit'?", "not valid YAML");
            assertThat(gateway.admin().get("/actuator/prometheus").body()).contains("sluice_config_rejected 1.0");
        }
    }

    @Test
    void aSwappedConfigMapLinkAppliesAndARemovedWeightLeavesItsGroup() throws IOException {
        BinaryOperator<String> weighted = (id, status) ->
                "id: " + id + ", uri: 'no://op', predicates: ['Weight=all,1'], filters: [Respond=" + status + "]";
        ConfigMap configMap = new ConfigMap(new Config("").rawRoute(weighted.apply("old", "200")));
        try (GatewayProcess gateway =
                GatewayProcess.launch(GatewayProcess.jar(), configMap.file()).ready()) {
            assertThat(gateway.http().statuses(20, "/")).containsOnly(200);
            awaitReload(gateway, () -> configMap.update(new Config("").rawRoute(weighted.apply("new", "201"))));
            assertThat(gateway.http().statuses(20, "/")).containsOnly(201);
        }
    }

    @Test
    void aHundredReloadsUnderLoadDropNoRequestResetNoCountAndLeakNothing() {
        try (GatewayProcess gateway =
                GatewayProcess.shipped(config("1/h").redis(SharedRedis.URL)).ready()) {
            CompletableFuture<Void> reloads =
                    CompletableFuture.runAsync(() -> IntStream.range(0, 100).forEach(i -> {
                        save(gateway, config("1/h").route("passing" + i, "RateLimit=5/s", "CircuitBreaker"));
                        assertThat(gateway.http().get("/passing" + i).status()).isEqualTo(200);
                    }));
            LongAdder sent = new LongAdder();
            Crowd.run(4, client -> {
                try (Crowd.Line line = new Crowd.Line(gateway.port())) {
                    for (; !reloads.isDone(); sent.increment()) {
                        assertThat(line.get("/busy")).isEqualTo(200);
                        Processes.sleep(5);
                    }
                }
            });
            reloads.join();
            assertThat(gateway.admin()
                            .get("/actuator/limits/busy/route-sliding-window-1h")
                            .json()
                            .get("remaining")
                            .asLong())
                    .isEqualTo(1_000_000 - sent.sum());
            assertThat(gateway.admin().get("/actuator/prometheus").body())
                    .contains("passing99")
                    .doesNotContain("passing98");

            String jcmd = Path.of(GatewayProcess.JAVA).resolveSibling("jcmd").toString();
            String liveObjects = Processes.run(jcmd, "" + gateway.process().pid(), "GC.class_histogram");
            Matcher breakers = Pattern.compile("(\\d+) +\\d+ +" + Pattern.quote(Breaker.class.getName()) + "\\s")
                    .matcher(liveObjects);
            assertThat(breakers.find()).isTrue();
            assertThat(Integer.parseInt(breakers.group(1)))
                    .as("breakers still in memory")
                    .isLessThan(10);
        }
    }
}
