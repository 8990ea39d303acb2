package dev.sluice.app;

import static dev.sluice.app.fixture.Config.breaker;
import static dev.sluice.app.fixture.Config.rateLimit;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.Crowd;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http.Response;
import dev.sluice.app.fixture.SocketServer;
import dev.sluice.app.fixture.Upstream;
import dev.sluice.app.fixture.Upstream.Received;
import dev.sluice.redis.fixture.Processes;
import dev.sluice.redis.fixture.RedisProcess;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

/** A request gets 202 only from a Redis that will keep it, and no client can fill that Redis or the node. */
@Tag("patient")
class QueueDurabilityIT {
    private static final Duration PATIENCE = Duration.ofSeconds(30);
    private static final RedisProcess REDIS = RedisProcess.redis("maxmemory 4mb", "appendonly yes");
    private static final Upstream UPSTREAM = new Upstream("made");
    private static final GatewayProcess NODE = GatewayProcess.shipped(
            new Config(UPSTREAM.url())
                    .set("spring.data.redis.url", "redis://gateway:secret@" + REDIS.address())
                    .set("sluice.queue.secret", "a-secret-of-enough-length-for-the-queue")
                    .set("sluice.store-timeout", "2s")
                    .route("held", rateLimit("key: 'header:Key', rate: 0/s, on-limit: {enqueue: true}"))
                    .route("roomy", rateLimit("key: route, rate: 1000/s, on-limit: {enqueue: true}"))
                    .route(
                            "sale",
                            rateLimit("key: route, rate: 1000/s, burst: 1, on-limit: {enqueue: true}"),
                            breaker("name: sale, wait-duration-in-open-state: 1s"))
                    .route("plain"),
            "-Xmx256m");

    /** As the user that the manual gives. */
    @BeforeAll
    static void ready() throws IOException {
        String manual = Files.readString(GatewayProcess.ROOT.resolve("docs/queue.md"));
        REDIS.cli(manual.lines()
                .filter(line -> line.startsWith("ACL SETUSER"))
                .map(line -> line.replace("PASSWORD", "secret"))
                .findFirst()
                .orElseThrow());
        NODE.ready();
    }

    @BeforeEach
    void accepting() {
        await().atMost(PATIENCE).until(() -> health().contains("\"accepting\":true"));
    }

    @AfterAll
    static void stop() {
        try (REDIS;
                UPSTREAM;
                NODE) {
            assertThat(NODE.process().isAlive()).isTrue();
        }
    }

    private static String health() {
        return NODE.admin().get("/actuator/health").body();
    }

    private static JsonNode queues() {
        return NODE.admin().get("/actuator/queues").json();
    }

    private static Response post(String path, String... headers) {
        return NODE.http().send("POST", path, "order", headers);
    }

    @ParameterizedTest
    @CsvSource({
        "appendonly no, appendonly yes, appendonly yes",
        "maxmemory-policy allkeys-lru, maxmemory-policy noeviction, maxmemory-policy allkeys-lru"
    })
    void aRedisThatCouldLoseARequestIsGivenNone(String unsafe, String safe, String named) {
        int depth = queues().path("depth").asInt();
        REDIS.cli("config set " + unsafe);
        try {
            await().atMost(PATIENCE).until(() -> health().contains(named));
            assertThat(post("/held").status()).isEqualTo(503);
            assertThat(post("/roomy").status()).isEqualTo(200);
            assertThat(queues().path("depth").asInt()).isEqualTo(depth);
            assertThat(queues().path("notAcceptingBecause").asString()).contains(named);
            assertThat(NODE.log()).contains(named);
            assertThat(NODE.admin().get("/actuator/prometheus").body()).contains("sluice_queue_accepting 0");
        } finally {
            REDIS.cli("config set " + safe);
        }
    }

    @Test
    void inAnOutageNoWriteOvertakesABacklogThatTheNodeCannotSee() {
        REDIS.freeze();
        try {
            assertThat(post("/roomy/outage").status()).isEqualTo(503);
            assertThat(NODE.http().get("/roomy/read").status()).isEqualTo(200);
        } finally {
            REDIS.thaw();
        }
        assertThat(UPSTREAM.received("/roomy/outage")).isEmpty();
    }

    /** The default max-size is far above this Redis's memory. */
    @Test
    void largeAnswersDoNotFillRedis() {
        NODE.admin().send("PUT", "/actuator/breakers/sale/open", "");
        Queue<Response> accepted = new ConcurrentLinkedQueue<>();
        Crowd.run(
                8,
                client -> IntStream.range(0, 110)
                        .mapToObj(i -> post("/sale/" + client + "-" + i, "Do-Body", "x", "Do-Size", "4096"))
                        .filter(answer -> answer.status() == 202)
                        .forEach(accepted::add));
        assertThat(accepted).hasSizeGreaterThan(600);
        NODE.admin().send("PUT", "/actuator/breakers/sale/auto", "");

        await().atMost(PATIENCE).until(() -> UPSTREAM.received("/sale/").size() >= accepted.size());
        assertThat(UPSTREAM.received("/sale/")).extracting(Received::target).doesNotHaveDuplicates();
        JsonNode totals = queues();
        assertThat(totals.path("bytes").asLong() + totals.path("outcomeBytes").asLong())
                .isBetween(1L << 20, 2L << 20);
        assertThat(REDIS.cli("info errorstats")).doesNotContain("OOM");
        assertThat(NODE.http().get(accepted.peek().header("Location")).status()).isEqualTo(404);
        assertThat(post("/held", "Key", "after the sale").status()).isEqualTo(202);
    }

    @Test
    void unfinishedBodiesAreRefusedQuicklyAndLeaveRoomForSmallOnes() {
        String start = "POST /held HTTP/1.1\r\nHost: a\r\nContent-Length: 1000000\r\n\r\n" + "x".repeat(20_000);
        List<Socket> unfinished =
                Stream.generate(() -> NODE.http().open(start)).limit(400).toList();
        try {
            assertThat(Processes.unchecked(() -> SocketServer.readHead(unfinished.get(399))))
                    .startsWith("HTTP/1.1 503");
            assertThat(post("/held", "Key", "small").status()).isEqualTo(202);
            assertThat(post("/plain").status()).isEqualTo(200);
        } finally {
            unfinished.forEach(socket -> Processes.unchecked(() -> {
                socket.close();
                return null;
            }));
        }
        await().atMost(PATIENCE)
                .until(() -> NODE.http()
                                .send("POST", "/held", "x".repeat(200_000), "Key", "large")
                                .status()
                        == 202);
    }

    @Test
    void aFloodOfLooksHardlyReachesRedis() {
        long before = REDIS.scriptCalls();
        long startNanos = System.nanoTime();
        Queue<Integer> statuses = new ConcurrentLinkedQueue<>();
        Crowd.run(4, client -> {
            try (Crowd.Line line = new Crowd.Line(NODE.port())) {
                IntStream.range(0, 500)
                        .forEach(i -> statuses.add(line.get("/.sluice/queue/%016x%016x".formatted(client, i))));
            }
        });
        long seconds = Duration.ofNanos(System.nanoTime() - startNanos).toSeconds() + 1;
        assertThat(statuses).containsOnly(404, 429);
        assertThat(REDIS.scriptCalls() - before).isLessThan(100 + 50 * seconds);
        await().until(() -> NODE.http().get("/.sluice/queue/" + "0".repeat(32)).status() == 404);
    }
}
