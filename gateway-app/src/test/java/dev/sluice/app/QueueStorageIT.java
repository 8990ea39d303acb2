package dev.sluice.app;

import static dev.sluice.app.fixture.Config.rateLimit;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http.Response;
import dev.sluice.app.fixture.Upstream;
import dev.sluice.app.fixture.Upstream.Received;
import dev.sluice.redis.fixture.Processes;
import dev.sluice.redis.fixture.RedisProcess;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What becomes of stored requests under other secrets and routes, without Redis, and in later releases. */
@Tag("patient")
class QueueStorageIT {
    static final String FORMAT_1 = "src/test/resources/queue-format-1.redis";
    static final String SECRET = "the-secret-that-sealed-the-format-1-fixture";

    private static final Duration PATIENCE = Duration.ofSeconds(30);
    private static final String OTHER_SECRET = "another-secret-of-enough-length-for-the-queue";
    private static final String LIMIT = rateLimit("key: route, rate: 1/s, burst: 1, on-limit: {enqueue: true}");

    private final Upstream upstream = new Upstream("made");

    @AfterEach
    void stop() {
        upstream.close();
    }

    private Config config(String secret) {
        return new Config(upstream.url()).set("sluice.queue.secret", secret);
    }

    private List<String> delivered() {
        return upstream.received("/orders").stream().map(Received::text).toList();
    }

    @Test
    void anEntryOfFormatOneOutlivesAWrongSecretAndAMissingRouteAndIsThenDelivered() {
        try (RedisProcess redis = RedisProcess.redis()) {
            Processes.run("sh", "-c", "redis-cli -p " + redis.port() + " < " + FORMAT_1);
            String url = "spring.data.redis.url";

            assertStalls(config(OTHER_SECRET).set(url, redis.url()).route("orders", LIMIT), "sluice.queue.old-secrets");
            assertStalls(
                    config(SECRET).set(url, redis.url()).route("other", LIMIT), "route is not in the configuration");

            try (GatewayProcess node = GatewayProcess.shipped(config(OTHER_SECRET)
                            .set("sluice.queue.old-secrets", "[" + SECRET + "]")
                            .set(url, redis.url())
                            .route("orders", LIMIT))
                    .ready()) {
                await().atMost(PATIENCE)
                        .until(() -> node.admin()
                                        .get("/actuator/queues")
                                        .json()
                                        .path("bytes")
                                        .asInt()
                                == 0);
                assertThat(delivered()).containsExactly("a customer's address");
            }
        }
    }

    private void assertStalls(Config config, String reason) {
        try (GatewayProcess node = GatewayProcess.shipped(config).ready()) {
            await().atMost(PATIENCE)
                    .until(() -> node.admin().get("/actuator/queues").body().contains(reason));
            assertThat(node.log()).contains(reason);
            assertThat(delivered()).isEmpty();
        }
    }

    @Test
    void withoutRedisNothingIsAccepted() {
        try (RedisProcess redis = RedisProcess.redis("appendonly yes");
                GatewayProcess node = GatewayProcess.shipped(
                                config(SECRET).redis(redis.url()).route("orders", LIMIT))
                        .ready()) {
            node.http().send("POST", "/orders", "first");
            assertThat(node.http()
                            .send("POST", "/orders", "a customer's address")
                            .status())
                    .isEqualTo(202);

            redis.kill();

            Response refused = node.http().send("POST", "/orders", "third");
            assertThat(refused.status()).isEqualTo(503);
            assertThat(refused.body()).contains("queue is unavailable");
        }
    }
}
