package dev.sluice.app;

import static dev.sluice.app.fixture.Config.filter;
import static dev.sluice.app.fixture.Config.rateLimit;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http;
import dev.sluice.app.fixture.Http.Response;
import dev.sluice.app.fixture.Upstream;
import dev.sluice.redis.fixture.Certificate;
import dev.sluice.redis.fixture.Ports;
import dev.sluice.redis.fixture.Processes;
import dev.sluice.redis.fixture.RedisCluster;
import dev.sluice.redis.fixture.RedisProcess;
import dev.sluice.redis.fixture.SentinelGroup;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Gateways on each kind of Redis, and through its failures. */
class StoreIT {
    private static Config config() {
        return new Config("no://op")
                .route("counted", "RateLimit=50/h,header:Key", "RateLimit=9999/h,route", "Respond=200");
    }

    private static void assertSharedAndExact(Config config) {
        try (GatewayProcess a = GatewayProcess.shipped(config);
                GatewayProcess b = GatewayProcess.watched(config)) {
            List<Http> nodes = List.of(a.ready().http(), b.ready().http());
            assertThat(Http.count(
                            Http.all(IntStream.range(0, 200)
                                    .mapToObj(i -> nodes.get(i % 2).getLater("/counted", "Key", "k"))),
                            200))
                    .isEqualTo(50);
            assertThat(a.log() + b.log()).doesNotContain("unavailable");
        }
    }

    @Test
    void coldNodesOnAClusterAreExactUnderTwoHundredClients() {
        try (RedisCluster cluster = new RedisCluster(0)) {
            assertSharedAndExact(config().set("spring.data.redis.cluster.nodes", cluster.addresses()));
        }
    }

    @Test
    void coldNodesBehindSentinelAreExactUnderTwoHundredClients() {
        try (SentinelGroup group = new SentinelGroup()) {
            assertSharedAndExact(config().sentinel(group));
        }
    }

    @Test
    void coldNodesOverTlsWithAnAclUserAreExactUnderTwoHundredClients() {
        int port = Ports.free();
        RedisProcess redis = Certificate.LOCALHOST.securedRedis(port);
        try (redis) {
            assertSharedAndExact(config().set(
                            "spring.data.redis",
                            "{host: localhost, port: " + port
                                    + ", username: gateway, password: secret, ssl.bundle: redis}")
                    .set(
                            "spring.ssl.bundle.pem.redis.truststore.certificate",
                            "'file:" + Certificate.LOCALHOST.certificate() + "'"));
        }
    }

    @Test
    void aNodePausedWhileItAwaitsRedisDoesNotBlameRedis() {
        try (RedisProcess redis = RedisProcess.redis();
                GatewayProcess gateway =
                        GatewayProcess.shipped(config().redis(redis.url())).ready()) {
            gateway.http().burst(30, "/counted", "Key", "k");
            AtomicInteger bursts = new AtomicInteger();
            AtomicBoolean resumed = new AtomicBoolean();
            CompletableFuture<Void> load = CompletableFuture.runAsync(() -> {
                while (!resumed.get()) {
                    gateway.http().burst(30, "/counted", "Key", "other" + bursts.incrementAndGet());
                }
            });
            await().until(() -> bursts.get() > 1);
            Processes.signal(gateway.process(), "STOP");
            Processes.sleep(2000);
            Processes.signal(gateway.process(), "CONT");
            resumed.set(true);
            load.join();
            assertThat(Http.count(gateway.http().burst(30, "/counted", "Key", "k"), 200))
                    .isEqualTo(20);
            assertThat(gateway.log()).doesNotContain("unavailable");
        }
    }

    @Test
    void eachTypeOfLimitFollowsItsPolicyAndTheOutageIsToldOnce() {
        try (RedisProcess redis = RedisProcess.redis();
                Upstream upstream = new Upstream("upstream")) {
            Config config = new Config(upstream.url()).redis(redis.url()).set("sluice.expected-nodes", 2);
            for (String policy : List.of("local", "allow", "deny")) {
                config.route("rate-" + policy, rateLimit("rate: 4/h, on-store-failure: " + policy))
                        .route("slots-" + policy, filter("ConcurrencyLimit", "max: 4, on-store-failure: " + policy))
                        .route(
                                "bytes-" + policy,
                                filter("BandwidthLimit", "rate: 100KB/s, on-store-failure: " + policy));
            }
            redis.freeze();
            try (GatewayProcess gateway = GatewayProcess.watched(config).ready()) {
                Http http = gateway.http();
                assertThat(Stream.of("rate-local", "rate-allow", "slots-local", "slots-allow")
                                .map(route -> Http.count(http.burst(6, "/" + route, "Do-Delay", "500"), 200)))
                        .containsExactly(2L, 6L, 2L, 6L);
                assertThat(Stream.of("rate", "slots", "bytes").map(type -> http.get("/" + type + "-deny")))
                        .allSatisfy(refusal -> {
                            assertThat(List.of(refusal.status(), refusal.header("Retry-After")))
                                    .containsExactly(503, "1");
                            assertThat(refusal.body()).contains("#temporary-reduced-capacity", "violated-policies");
                        });
                long start = System.nanoTime();
                Response halfRate = http.get("/bytes-local", "Do-Size", "102400");
                assertThat((halfRate.arrivedNanos() - start) / 1e9).isBetween(1.8, 2.6);
                assertThat(http.download("/bytes-allow", "Do-Size", "5000000")).succeedsWithin(Duration.ofSeconds(10));

                assertThat(gateway.admin().get("/actuator/health/readiness").status())
                        .isEqualTo(200);
                assertThat(gateway.admin().get("/actuator/health").body()).contains("\"available\":false", "\"cause\"");
                assertThat(gateway.admin().get("/actuator/prometheus").body()).contains("sluice_store_available 0.0");
                redis.thaw();
                await().atMost(Duration.ofSeconds(2))
                        .until(() -> http.get("/rate-deny").status() == 200);
                assertThat(gateway.log().lines().filter(line -> line.contains("Redis")))
                        .hasSize(2);
            }
        }
    }
}
