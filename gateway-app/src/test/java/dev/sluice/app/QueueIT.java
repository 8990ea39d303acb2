package dev.sluice.app;

import static dev.sluice.app.fixture.Config.breaker;
import static dev.sluice.app.fixture.Config.rateLimit;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assertions.assertAll;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static org.junit.jupiter.api.Assumptions.assumingThat;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.Edition;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http.Response;
import dev.sluice.app.fixture.Upstream;
import dev.sluice.app.fixture.Upstream.Received;
import dev.sluice.redis.fixture.Processes;
import dev.sluice.redis.fixture.RedisProcess;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;
import tools.jackson.databind.JsonNode;

/** What a caller and an upstream see of the durable queue. */
@Tag("patient")
@ParameterizedClass
@EnumSource(Edition.class)
class QueueIT {
    private static final Duration PATIENCE = Duration.ofSeconds(30);
    private static final String QUEUED = "key: 'header:Key', burst: 1, on-limit: {enqueue: true}, rate: ";

    private static RedisProcess redis;
    private static Upstream upstream;
    private static GatewayProcess nodeA;
    private static GatewayProcess nodeB;

    @Parameter
    Edition edition;

    @BeforeParameterizedClassInvocation
    static void start(Edition edition) {
        redis = RedisProcess.redis("appendonly yes");
        upstream = new Upstream("made");
        Config config = new Config(upstream.url())
                .redis(redis.url())
                .set("sluice.queue.secret", "a-secret-of-enough-length-for-the-queue")
                .set("sluice.max-replay-size", "1KB")
                .route("paced", "AddRequestHeader=Before,1", rateLimit(QUEUED + "5/s"), "AddRequestHeader=After,1")
                .route("slow", rateLimit(QUEUED + "1/h, max-queue: 2"))
                .route("guarded", rateLimit(QUEUED + "1/s"), breaker("name: guard"))
                .route("failing", rateLimit(QUEUED + "2/s"));
        nodeA = GatewayProcess.watched(edition, config);
        // The starter's host is alone, so that each delivery goes through the stock client.
        nodeB = edition == Edition.STARTER ? nodeA : GatewayProcess.shipped(config);
        nodeA.ready();
        nodeB.ready();
    }

    @AfterParameterizedClassInvocation
    static void stop() {
        assertAll(
                () -> assertThat(nodeA.log() + nodeB.log()).doesNotContain("stays in its queue"),
                nodeB::close,
                nodeA::close,
                upstream::close,
                redis::close);
    }

    private static Response order(String path, String key, String body, String... headers) {
        return nodeA.http()
                .send(
                        "POST",
                        path,
                        body,
                        Stream.concat(Stream.of("Key", key), Stream.of(headers)).toArray(String[]::new));
    }

    private static JsonNode reached(String state, Response accepted) {
        assertThat(accepted.status()).as(accepted.body()).isEqualTo(202);
        return await().atMost(PATIENCE)
                .until(
                        () -> nodeB.http().get(accepted.header("Location")).json(),
                        now -> now.path("state").asString().equals(state));
    }

    @Test
    void aSpikeArrivesWholeInOrderAndAtThePace() {
        List<String> bodies =
                IntStream.range(0, 15).mapToObj(i -> "order ü " + i).toList();
        List<Response> answers = bodies.stream()
                .map(body -> order("/paced/spike?a=%20b", "spike", body))
                .toList();

        Response last = answers.get(14);
        assertThat(reached("queued", last).path("ahead").asInt()).isPositive();
        JsonNode outcome = reached("delivered", last);
        assertThat(outcome.path("status").asInt()).isEqualTo(200);
        assertThat(outcome.path("body").asString()).isEqualTo("made");
        List<Received> received = upstream.received("/paced/spike?a=%20b");
        assertThat(received).extracting(Received::text).isEqualTo(bodies);
        assertThat(Duration.ofNanos(received.get(14).nanos() - received.get(4).nanos()))
                .isGreaterThan(Duration.ofMillis(1800));
        assertThat(received.get(14).method()).isEqualTo("POST");
        assertThat(received.get(14).headers().getAll("Before")).hasSize(1);
        assertThat(received.get(14).headers().getAll("After")).hasSize(1);
        assertThat(received.get(14).headers().get("Idempotency-Key")).isNotBlank();
    }

    @Test
    void aRepeatedIdempotencyKeyGetsTheFirstAnswerAndAnotherCallersDoesNot() {
        order("/slow/once", "once", "first");
        String first = order("/slow/once", "once", "x", "Idempotency-Key", "1", "Authorization", "a")
                .header("Location");

        assertThat(order("/slow/once", "once", "x", "Idempotency-Key", "1", "Authorization", "a")
                        .header("Location"))
                .isEqualTo(first)
                .isNotBlank();
        Response other = order("/slow/once", "once", "x", "Idempotency-Key", "1", "Authorization", "b");
        assertThat(other.header("Location")).isNotEqualTo(first);
        assertThat(reached("queued", other).path("ahead").asInt()).isEqualTo(1);
    }

    @Test
    void whatCannotBeQueuedIsRefusedWithTheCause() {
        order("/slow", "full", "first");
        Response large = order("/slow", "full", "x".repeat(1025));
        assertThat(large.status()).isEqualTo(429);
        assertThat(large.body()).contains("1024 bytes");
        assertThat(nodeA.http().get("/slow", "Key", "full").status()).isEqualTo(429);

        assertThat(Stream.of("a", "b").map(body -> order("/slow", "full", body).status()))
                .containsExactly(202, 202);
        Response full = order("/slow", "full", "c");
        assertThat(full.status()).isEqualTo(429);
        assertThat(full.body()).contains("is full");
        assertThat(nodeA.http().get("/.sluice/queue/" + "0".repeat(32)).status())
                .isEqualTo(404);
    }

    @Test
    void aClientErrorIsAnOutcomeAndALongBodyIsCut() {
        order("/failing/refused", "refused", "first");
        JsonNode outcome = reached(
                "delivered", order("/failing/refused", "refused", "second", "Do-Status", "422", "Do-Size", "1000000"));

        assertThat(outcome.path("status").asInt()).isEqualTo(422);
        assertThat(outcome.path("truncated").asBoolean()).isTrue();
        assertThat(upstream.received("/failing/refused")).hasSize(2);
    }

    @Test
    void anOpenBreakerPausesDelivery() {
        assumeTrue(edition == Edition.DISTRIBUTION, "needs the admin API");
        order("/guarded", "k", "first");
        Response accepted = order("/guarded", "k", "second");
        Stream.of(nodeA, nodeB).forEach(node -> node.admin().send("PUT", "/actuator/breakers/guard/open", ""));
        Processes.sleep(2500);

        reached("queued", accepted);
        assertThat(upstream.received("/guarded")).hasSize(1);
        assertThat(redis.cli("keys *:t:*")
                        .lines()
                        .map(ticket ->
                                redis.cli("hmget " + ticket + " state attempts").strip()))
                .contains("queued\n0")
                .doesNotContain("queued\n1", "queued\n2");
        Stream.of(nodeA, nodeB).forEach(node -> node.admin().send("PUT", "/actuator/breakers/guard/auto", ""));
        reached("delivered", accepted);
    }

    @Test
    void fiveFailuresMakeADeadLetterThatCanBeRetriedOrDiscarded() {
        List<Response> accepted = Stream.of("retried", "discarded")
                .map(key -> {
                    order("/failing/first", key, "");
                    return order("/failing/dead", key, key);
                })
                .toList();
        upstream.force(500);
        accepted.forEach(each ->
                assertThat(reached("failed", each).path("reason").asString()).contains("500"));
        upstream.force(0);
        assertThat(upstream.received("/failing/dead"))
                .hasSize(10)
                .extracting(each -> each.headers().get("Idempotency-Key"))
                .satisfies(keys -> assertThat(Set.copyOf(keys)).hasSize(2));
        assumingThat(edition == Edition.DISTRIBUTION, QueueIT::retryOneDeadLetterAndDiscardTheOther);
    }

    private static void retryOneDeadLetterAndDiscardTheOther() {
        JsonNode letters = nodeB.admin().get("/actuator/queues").json().path("deadLetters");
        String path = "/actuator/queues/dead-letters/";
        assertThat(nodeB.admin()
                        .send("PUT", path + letters.get(0).path("id").asString() + "/retry", "")
                        .status())
                .isEqualTo(200);
        assertThat(nodeB.admin()
                        .send("DELETE", path + letters.get(1).path("id").asString(), "")
                        .status())
                .isEqualTo(200);
        await().atMost(PATIENCE).until(() -> upstream.received("/failing/dead").size() == 11);
        assertThat(nodeB.admin()
                        .get("/actuator/queues")
                        .json()
                        .path("deadLetterCount")
                        .asInt())
                .isZero();
        assertThat(nodeB.admin().get("/actuator/prometheus").body())
                .contains(
                        "\nsluice_queue_depth{route=\"failing\"} ",
                        "\nsluice_queue_bytes ",
                        "\nsluice_queue_oldest_seconds ",
                        "\nsluice_queue_dead_letters ");
    }
}
