package dev.sluice.benchmarks;

import static dev.sluice.app.fixture.Config.rateLimit;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.Crowd;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Upstream;
import dev.sluice.app.fixture.Upstream.Received;
import dev.sluice.redis.fixture.Processes;
import dev.sluice.redis.fixture.RedisProcess;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A flash sale on three nodes that are killed in turn while Redis restarts, and what queueing costs. */
final class QueueSuite {
    private static final int ORDERS = 10_000;
    private static final int PER_SECOND = 200;
    private static final int CLIENTS = 50;
    private static final String SECRET = "a-secret-of-enough-length-for-the-queue";
    private static final String QUEUED = "on-limit: {enqueue: true}, max-queue: 10000000, ";

    private QueueSuite() {}

    static void run() {
        sale();
        example();
        costs();
    }

    private static void sale() {
        try (RedisProcess redis = RedisProcess.redis("appendonly yes", "appendfsync always");
                Upstream upstream = new Upstream("made")) {
            Config config = new Config(upstream.url())
                    .redis(redis.url())
                    .set("sluice.queue.secret", SECRET)
                    .route("orders", rateLimit(QUEUED + "key: route, burst: 10, rate: " + PER_SECOND + "/s"));
            List<GatewayProcess> nodes =
                    new CopyOnWriteArrayList<>(Stream.generate(() -> GatewayProcess.shipped(config))
                            .limit(3)
                            .toList());
            nodes.forEach(GatewayProcess::ready);
            CompletableFuture<Void> sending = CompletableFuture.runAsync(() -> Crowd.run(CLIENTS, client -> {
                for (int order = client; order < ORDERS; order += CLIENTS) {
                    place(order, nodes);
                }
            }));
            for (int victim = 0; victim < nodes.size(); victim++) {
                Processes.sleep(3000);
                Processes.kill(nodes.get(victim).process());
                if (victim == 1) {
                    redis.kill();
                    redis.start();
                }
                nodes.set(victim, nodes.get(victim).successor().ready());
            }
            sending.join();
            await().atMost(Duration.ofMinutes(4))
                    .pollInterval(Duration.ofSeconds(1))
                    .until(() -> nodes.get(0)
                                    .admin()
                                    .get("/actuator/queues")
                                    .json()
                                    .path("depth")
                                    .asInt()
                            == 0);
            report(upstream.received("/orders"));
            nodes.forEach(node -> Processes.kill(node.process()));
        }
    }

    /** As a careful client would: again with the same key, on the next node, until one says yes. */
    private static void place(int order, List<GatewayProcess> nodes) {
        for (int attempt = 0; ; attempt++) {
            try {
                int status = nodes.get((order + attempt) % nodes.size())
                        .http()
                        .send("POST", "/orders", "order " + order, "Idempotency-Key", "key-" + order)
                        .status();
                if (status == 200 || status == 202) {
                    return;
                }
            } catch (RuntimeException nodeIsDown) {
                assertThat(attempt).as(nodeIsDown.toString()).isLessThan(1000);
            }
            Processes.sleep(20);
        }
    }

    private static void report(List<Received> received) {
        Map<String, Set<String>> keys = received.stream()
                .collect(Collectors.groupingBy(
                        Received::text,
                        Collectors.mapping(each -> each.headers().get("Idempotency-Key"), Collectors.toSet())));
        long start = received.get(0).nanos();
        List<Long> perSecond = received.stream()
                .collect(Collectors.groupingBy(each -> (each.nanos() - start) / 1_000_000_000, Collectors.counting()))
                .values()
                .stream()
                .sorted()
                .toList();
        new Table("A flash sale", "orders", "arrived", "duplicates", "median a second", "most in a second", "seconds")
                .row(
                        ORDERS,
                        keys.size(),
                        received.size() - keys.size(),
                        perSecond.get(perSecond.size() / 2),
                        perSecond.get(perSecond.size() - 1),
                        (received.get(received.size() - 1).nanos() - start) / 1e9);
        assertThat(keys.size()).isEqualTo(ORDERS);
        assertThat(keys.values()).allMatch(ofOneOrder -> ofOneOrder.size() == 1);
    }

    /** The file that users get, against a service that takes 200 ms. Each order comes from an address of its own. */
    private static void example() {
        try (RedisProcess redis = RedisProcess.redis("appendonly yes", "appendfsync always");
                Upstream upstream = new Upstream("made");
                GatewayProcess node = GatewayProcess.launch(
                                GatewayProcess.jar(),
                                GatewayProcess.ROOT.resolve("examples/flash-sale.yml"),
                                "--REDIS_URL=" + redis.url(),
                                "--QUEUE_SECRET=" + SECRET,
                                "--UPSTREAM=" + upstream.url(),
                                "--sluice.drain-delay=0s",
                                "--sluice.trusted-proxies=127.0.0.1")
                        .ready()) {
            int orders = 1000;
            Crowd.run(
                    10,
                    client -> IntStream.range(0, orders / 10)
                            .forEach(i -> node.http()
                                    .send(
                                            "POST",
                                            "/orders",
                                            "",
                                            "Do-Delay",
                                            "200",
                                            "X-Forwarded-For",
                                            "198.51." + client + "." + i)));
            await().atMost(Duration.ofMinutes(4))
                    .until(() -> upstream.received("/orders").size() == orders);
            List<Received> received = upstream.received("/orders");
            double seconds = (received.get(orders - 1).nanos() - received.get(0).nanos()) / 1e9;
            new Table("The flash-sale example, with a service that takes 200 ms", "orders", "a second")
                    .row(orders, (orders - 1) / seconds);
        }
    }

    private static void costs() {
        try (Rig rig = new Rig();
                RedisProcess redis = Rig.redis();
                Contender sluice = Rig.sluice(
                        "Sluice",
                        rig.config()
                                .redis(redis.url())
                                .set("sluice.queue.secret", SECRET)
                                .set("sluice.queue.max-size", "4GB")
                                .route("orders", rateLimit(QUEUED + "key: route, rate: 1/day"))
                                .route("idle", rateLimit(QUEUED + "key: 'header:X-Key', rate: 1/day")),
                        List.of(redis))) {
            redis.cli("config set appendonly yes");
            Load forwarded = Load.USUAL.posting(200);
            Load accepted = Load.of("/orders/item").posting(200);
            sluice.warmed(forwarded, accepted);
            Table table = new Table("Queueing a POST of 200 bytes", "request", "gateway µs", "Redis µs", "total µs");
            Map.of("forwarded", forwarded, "accepted", accepted).forEach((name, load) -> {
                Cost cost = sluice.median(load);
                table.row(name, cost.gateway(), cost.redis(), cost.total());
            });
            sluice.measure(Load.of("/idle/item").posting(200).withKeys(10_000), 4);
            Processes.sleep(5000);
            long before = redis.scriptCalls();
            Processes.sleep(10_000);
            new Table("10,000 keys that wait", "script calls a second").row((redis.scriptCalls() - before) / 10.0);
        }
    }
}
