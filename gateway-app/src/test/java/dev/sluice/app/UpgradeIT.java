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
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** A node of release 0.1.0, which scripts/test builds, and one of today's share a Redis. */
@Tag("patient")
@Tag("released")
class UpgradeIT {
    private static final Path RELEASED = GatewayProcess.ROOT.resolve(".tools/sluice-0.1.0.jar");
    private static final Duration PATIENCE = Duration.ofSeconds(40);
    private static final List<String> ALGORITHMS =
            List.of("sliding-window", "fixed-window", "token-bucket", "leaky-bucket");

    private final RedisProcess redis = RedisProcess.redis("appendonly yes");
    private final Upstream upstream = new Upstream("made");

    private Config config(String rate, String enqueue) {
        Config config = new Config(upstream.url())
                .set("spring.data.redis.url", redis.url())
                .set("sluice.queue.secret", "a-secret-of-enough-length-for-the-queue")
                .route("slots", "ConcurrencyLimit=1,route")
                .route(
                        "orders",
                        "PrefixPath=/v1",
                        rateLimit("key: route, burst: 1, rate: " + rate + ", on-limit: " + enqueue));
        ALGORITHMS.forEach(name -> config.route(name, "RateLimit=1/week,route," + name));
        return config;
    }

    private GatewayProcess released(String rate) {
        return GatewayProcess.launch(
                List.of(GatewayProcess.JAVA, "-XX:TieredStopAtLevel=1", "-jar", RELEASED.toString()),
                GatewayProcess.write(config(rate, "{enqueue: true}")));
    }

    private static Response order(GatewayProcess node, String body, String... headers) {
        return node.http().send("POST", "/orders", body, headers);
    }

    private static String state(GatewayProcess node, Response accepted) {
        assertThat(accepted.status()).as(accepted.body()).isEqualTo(202);
        JsonNode outcome = node.http().get(accepted.header("Location")).json();
        return (outcome.path("state").asString() + " " + outcome.path("body").asString()).strip();
    }

    @Test
    void eachReadsWhatTheOtherWroteAndGoesOnWithItsBacklog() {
        try (redis;
                upstream;
                GatewayProcess old = released("10/s").ready();
                GatewayProcess current = GatewayProcess.shipped(config("10/s", "{enqueue: true, parallel: 4}"))) {
            Processes.signal(current.ready().process(), "STOP");
            ALGORITHMS.forEach(
                    name -> assertThat(old.http().get("/" + name).status()).isEqualTo(200));
            List<Response> answers = new ArrayList<>();
            IntStream.range(0, 50).forEach(i -> answers.add(order(old, "" + i, "Idempotency-Key", "k" + i)));
            Response early = answers.stream()
                    .filter(each -> each.status() == 202)
                    .findFirst()
                    .orElseThrow();
            await().atMost(PATIENCE).until(() -> state(old, early).equals("delivered made"));

            Processes.signal(current.process(), "CONT");
            old.http().getLater("/slots", "Do-Delay", "3000");
            await().until(() -> upstream.received("/slots").size() == 1);
            assertThat(current.http().get("/slots").status()).isEqualTo(429);
            Processes.signal(old.process(), "STOP");
            ALGORITHMS.forEach(
                    name -> assertThat(current.http().get("/" + name).status()).isEqualTo(429));
            assertThat(state(current, early)).isEqualTo("delivered made");
            assertThat(order(current, "49", "Idempotency-Key", "k49").header("Location"))
                    .isEqualTo(answers.get(49).header("Location"));
            IntStream.range(50, 100).forEach(i -> answers.add(order(current, "" + i, "Do-Delay", "300")));
            await().atMost(PATIENCE).until(() -> state(current, answers.get(55)).equals("delivered made"));

            // With several requests in flight.
            Processes.kill(current.process());
            Processes.signal(old.process(), "CONT");
            await().atMost(PATIENCE).until(() -> state(old, answers.get(99)).equals("delivered made"));
            assertThat(state(old, answers.get(55))).isEqualTo("delivered made");
            assertThat(upstream.received("/v1/orders").stream()
                            .map(Received::text)
                            .distinct())
                    .hasSize(100);
            assertThat(old.admin().get("/actuator/queues").body()).contains("\"depth\":0,\"bytes\":0,");
        }
    }
}
