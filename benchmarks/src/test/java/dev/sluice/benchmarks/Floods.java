package dev.sluice.benchmarks;

import static dev.sluice.benchmarks.FloodRig.MEGABYTE;
import static dev.sluice.benchmarks.HttpConnection.HOST;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.Flood;
import dev.sluice.redis.fixture.Processes;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The ways in which clients try to use up a node. */
final class Floods {
    private static final Duration LONGEST_SEND = Duration.ofSeconds(40);
    private static final String MEGABYTE_BODY = HOST + "Content-Length: " + MEGABYTE + "\r\n\r\n";
    private static final String END = HOST + "\r\n";

    /** Sends so many of something, and says what became of them. */
    interface Action {
        Object run(FloodRig rig, int count) throws IOException;
    }

    /** @param count a size that is enough to harm a gateway which does not guard against it */
    record Kind(String name, int count, Action action) {
        @Override
        public String toString() {
            return name;
        }
    }

    static final List<Kind> ALL = List.of(
            new Kind("unfinished PUTs", 300, unfinished("PUT /plain/2")),
            new Kind("unfinished POSTs before a fallback", 400, unfinished("POST /forward/2")),
            new Kind("unfinished bodies for the queue", 400, Floods::queueBodies),
            new Kind("uploads that the upstream does not read", 300, unfinished("POST /plain/unread")),
            new Kind("slow readers under stale", 400, held(i -> "GET /stale/" + i + "/" + MEGABYTE + END, "")),
            new Kind("slow readers of one stale copy", 400, Floods::oneCopy),
            new Kind("heads of 5,000 headers", 600, held(i -> "GET /plain/2" + HOST, "a:b\r\n".repeat(5000))),
            new Kind(
                    "unfinished heads of 16 KB",
                    600,
                    held(i -> "GET /plain/2" + HOST, ("a:" + "b".repeat(80) + "\r\n").repeat(190))),
            new Kind("paths of 4,000 segments", 600, held(i -> "GET /plain", "/a".repeat(4000) + "/unread" + END)),
            new Kind("idle connections", 1500, held(i -> "", "")),
            new Kind("pipelines", 300, held(i -> "GET /plain/unread" + END, ("GET /plain/2" + END).repeat(5000))),
            new Kind(
                    "one-byte chunks behind a limit",
                    300,
                    held(
                            i -> "POST /wait/2" + HOST + "Transfer-Encoding: chunked\r\n\r\n",
                            "1\r\na\r\n".repeat(50_000))),
            new Kind("unread WebSockets", 40, Floods::webSockets),
            new Kind("cancelled throttled downloads", 2100, Floods::cancelledDownloads),
            new Kind("stalled responses", 100, Floods::stalledResponses),
            new Kind("looks at the queue", 20_000, Floods::looks),
            new Kind("loops", 10, Floods::loops),
            new Kind("8 KB paths for an unread log", 26_000, Floods::longPaths),
            new Kind("POSTs among aborts", 110_000, Floods::postsAmongAborts),
            new Kind("invented keys in an outage", 1_100_000, Floods::inventedKeys));

    private Floods() {}

    /** Usual traffic, so that the floods meet compiled code, as they would on a node in service. */
    static void warmUp(FloodRig rig) {
        List<String> usual = List.of(
                "GET /plain/100" + END,
                "GET /stale/100000" + END,
                "PUT /forward/2" + HOST + "Content-Length: 20000\r\n\r\n" + "x".repeat(20_000));
        for (int round = 0; round < 300; round++) {
            assertThat(requests(rig, 50, 1, i -> usual.get(i % usual.size()))).containsOnlyKeys(200);
        }
    }

    private static Action unfinished(String request) {
        return held(i -> request + MEGABYTE_BODY, "x".repeat(MEGABYTE - 1));
    }

    /** Opens the connections, sends what the gateway takes, and reads nothing for a while. */
    private static Action held(IntFunction<String> start, String rest) {
        return (rig, count) -> {
            try (Flood flood = new Flood(rig.gateway().port())) {
                flood.open(count, start, HttpMessage.bytes(rest)).send(LONGEST_SEND);
                // A large flood takes the gateway a few seconds to work through.
                Processes.sleep(Math.min(count, 4000));
                return flood.answers();
            }
        };
    }

    private static Object queueBodies(FloodRig rig, int count) throws IOException {
        HttpConnection.get(rig.gateway().port(), "/queue/2");
        return unfinished("POST /queue/2").run(rig, count);
    }

    private static Object oneCopy(FloodRig rig, int count) throws IOException {
        // A full cache keeps a response only once it has been asked for more often than those that it holds.
        for (int i = 0; i < 20; i++) {
            HttpConnection.get(rig.gateway().port(), "/copy/" + MEGABYTE);
        }
        assertThat(HttpConnection.get(rig.gateway().port(), "/copy/" + MEGABYTE).headers())
                .containsKey("Age");
        return held(i -> "GET /copy/" + MEGABYTE + END, "").run(rig, count);
    }

    /** Neither side reads, and both send. */
    private static Object webSockets(FloodRig rig, int count) {
        try (Flood flood = new Flood(rig.gateway().port())) {
            flood.open(count, i -> "GET /plain/socket" + HOST + MisbehavingClient.UPGRADE);
            Processes.sleep(2000);
            return flood.thenSend(MisbehavingClient.webSocketFrames(100))
                    .send(LONGEST_SEND)
                    .answers();
        }
    }

    private static Object cancelledDownloads(FloodRig rig, int count) throws IOException {
        int atOnce = 700;
        for (int sent = 0; sent < count; sent += atOnce) {
            try (Flood flood = new Flood(rig.gateway().port())) {
                flood.open(atOnce, i -> "GET /throttled/" + MEGABYTE + END).send(LONGEST_SEND);
            }
        }
        long startNanos = System.nanoTime();
        assertThat(HttpConnection.get(rig.gateway().port(), "/throttled/100000").body())
                .hasSize(100_000);
        Duration took = Duration.ofNanos(System.nanoTime() - startNanos);
        assertThat(took).isLessThan(Duration.ofSeconds(5));
        return "the next 100 KB took " + took.toMillis() + " ms";
    }

    private static Object stalledResponses(FloodRig rig, int count) {
        try (Flood flood = new Flood(rig.gateway().port())) {
            flood.open(count, i -> "GET /slots/stall" + END).send(LONGEST_SEND);
            assertThat(rig.gateway().metric("sluice_slots")).isPositive();
            await().atMost(Duration.ofSeconds(20)).until(() -> rig.gateway().metric("sluice_slots") == 0);
            return "every slot returned";
        }
    }

    private static Object looks(FloodRig rig, int count) {
        long before = rig.redis().scriptCalls();
        Map<Integer, Integer> statuses = requests(rig, count, 50, i -> "GET /.sluice/queue/%032x".formatted(i) + END);
        long calls = rig.redis().scriptCalls() - before;
        assertThat(calls).as("calls to Redis").isLessThan(count / 4);
        return statuses + ", " + calls + " calls to Redis";
    }

    private static Object loops(FloodRig rig, int count) {
        Map<Integer, Integer> statuses = requests(rig, count, 1, i -> "GET /loop/2" + END);
        assertThat(statuses).containsOnlyKeys(508);
        return statuses;
    }

    private static Object longPaths(FloodRig rig, int count) {
        String request = "GET /respond/" + "x".repeat(8000) + END;
        assertThat(requests(rig, count, 20, i -> request)).containsOnlyKeys(200);
        double dropped = rig.gateway().metric("sluice_log_dropped_total{log=\"access\"");
        assertThat(dropped).isGreaterThan(count / 2.0);
        return "%,.0f lines dropped".formatted(dropped);
    }

    private static Object postsAmongAborts(FloodRig rig, int count) {
        String post = "POST /plain/2" + HOST + "Content-Length: 2\r\n\r\n{}";
        CompletableFuture<Map<Integer, Integer>> honest =
                CompletableFuture.supplyAsync(() -> requests(rig, count, 10, i -> post), Floods::onNewThread);
        int aborts = 0;
        for (; !honest.isDone(); aborts += 10) {
            try (Flood flood = new Flood(rig.gateway().port())) {
                flood.open(10, i -> i % 2 == 0 ? post : post.substring(0, post.length() - 1));
            }
            Processes.sleep(10);
        }
        assertThat(honest.join()).containsOnlyKeys(200);
        return honest.join() + " beside " + aborts + " aborts";
    }

    private static Object inventedKeys(FloodRig rig, int count) {
        rig.redis().kill();
        try {
            Map<Integer, Integer> statuses =
                    requests(rig, count, 100, i -> "GET /keys" + HOST + "X-Key: " + i + "\r\n\r\n");
            assertThat(statuses.keySet()).isSubsetOf(200, 429);
            return statuses;
        } finally {
            rig.redis().start();
        }
    }

    /** Sends whole requests on a few connections, so many in each write, and counts their statuses. */
    private static Map<Integer, Integer> requests(FloodRig rig, int count, int depth, IntFunction<String> request) {
        Map<Integer, Integer> statuses = new ConcurrentSkipListMap<>();
        AtomicInteger next = new AtomicInteger();
        Runnable client = () -> Processes.unchecked(() -> {
            try (HttpConnection connection = new HttpConnection(rig.gateway().port())) {
                for (int from = next.getAndAdd(depth); from < count; from = next.getAndAdd(depth)) {
                    int to = Math.min(count, from + depth);
                    connection.send(IntStream.range(from, to).mapToObj(request).collect(Collectors.joining()));
                    for (int i = from; i < to; i++) {
                        statuses.merge(connection.receive(false).status(), 1, Integer::sum);
                    }
                }
            }
            return null;
        });
        Stream.generate(() -> CompletableFuture.runAsync(client, Floods::onNewThread))
                .limit(8)
                .toList()
                .forEach(CompletableFuture::join);
        return statuses;
    }

    static void onNewThread(Runnable task) {
        new Thread(task).start();
    }
}
