package dev.sluice.benchmarks;

import static dev.sluice.app.fixture.Config.rateLimit;
import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.Crowd;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Upstream;
import dev.sluice.app.fixture.Upstream.Received;
import dev.sluice.redis.fixture.Processes;
import dev.sluice.redis.fixture.RedisCluster;
import dev.sluice.redis.fixture.RedisProcess;
import dev.sluice.redis.fixture.ReplicatedRedis;
import java.nio.file.Files;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** Two nodes take orders while Redis fails over, nodes die and the route changes. Every order with a 202 must arrive. */
final class OrderSuite implements AutoCloseable {
    private static final int CLIENTS = 8;
    private static final String LIMIT =
            rateLimit("key: route, burst: 5, rate: 60/s, max-queue: 1000000, on-limit: {enqueue: true, parallel: 16}");

    /** Each turns /api/orders/1 into /orders/1. */
    private static final List<List<String>> FILTERS = List.of(
            List.of("StripPrefix=1", LIMIT),
            List.of(LIMIT, "StripPrefix=1"),
            List.of("RewritePath=/[a-z]+/(?<rest>.*), /$\\{rest}", LIMIT));

    private final Upstream upstream = new Upstream("made");
    private final Consumer<Config> redis;
    private final Random random;
    private final List<GatewayProcess> nodes = new CopyOnWriteArrayList<>();
    private final Set<Integer> accepted = ConcurrentHashMap.newKeySet();
    private final AtomicInteger sent = new AtomicInteger();
    private final AtomicInteger turnedAway = new AtomicInteger();
    private int filters;
    private volatile boolean faultsAreOver;

    private OrderSuite(Consumer<Config> redis, long seed) {
        this.redis = redis;
        this.random = new Random(seed);
        IntStream.range(0, 2).forEach(i -> nodes.add(GatewayProcess.shipped(config(FILTERS.get(0)))));
        nodes.forEach(GatewayProcess::ready);
    }

    static void run() {
        long seed = Long.parseLong(System.getenv().getOrDefault("SEED", "1"));
        Table table = table();
        sentinel(1, 10_000, seed, true, table);
        sentinel(2, 10_000, seed, true, table);
        cluster(10_000, seed, true, table);
    }

    static Table table() {
        return new Table("Orders through faults", "Redis", "got 202", "lost", "arrived again", "got 503 or no answer");
    }

    static void sentinel(int replicas, int orders, long seed, boolean killsNodes, Table table) {
        try (ReplicatedRedis group = new ReplicatedRedis(replicas);
                OrderSuite suite = new OrderSuite(
                        config -> config.set("spring.data.redis.sentinel.master", ReplicatedRedis.NAME)
                                .set("spring.data.redis.sentinel.nodes", group.sentinelAddresses()),
                        seed)) {
            suite.sell(orders, killsNodes, List.of(group::failOver, group::killPrimary));
            suite.check("Sentinel, " + replicas + " replica(s)", table);
        }
    }

    static void cluster(int orders, long seed, boolean killsNodes, Table table) {
        try (RedisCluster cluster = new RedisCluster(1);
                OrderSuite suite = new OrderSuite(
                        config -> config.set("spring.data.redis.cluster.nodes", cluster.addresses()), seed)) {
            RedisProcess from = cluster.primaries().get(2);
            RedisProcess to = cluster.primaries().get(0);
            from.cli("--cluster call " + from.address() + " config set appendonly yes");
            // The third shard's slots start at 10,923, and leave lowest first.
            int slot = Integer.parseInt(from.cli("cluster keyslot queue"));
            Runnable reshard = () -> {
                from.cli("--cluster reshard %s --cluster-from %s --cluster-to %s --cluster-slots %d --cluster-yes"
                        .formatted(from.address(), from.cli("cluster myid"), to.cli("cluster myid"), slot - 10_900));
                assertThat(Integer.parseInt(to.cli("cluster countkeysinslot " + slot)))
                        .isPositive();
            };
            Runnable failOver = () -> {
                to.kill();
                cluster.awaitHealthy();
            };
            suite.sell(orders, killsNodes, List.of(reshard, failOver));
            suite.check("Cluster", table);
        }
    }

    private Config config(List<String> route) {
        Config config =
                new Config(upstream.url()).set("sluice.queue.secret", "a-secret-of-enough-length-for-the-queue");
        redis.accept(config);
        return config.route("api", route.toArray(String[]::new));
    }

    private void sell(int orders, boolean killsNodes, List<Runnable> faults) {
        CompletableFuture<Void> sending = CompletableFuture.runAsync(
                () -> Crowd.run(CLIENTS, client -> {
                    while (!faultsAreOver || accepted.size() < orders) {
                        place(sent.incrementAndGet());
                        Processes.sleep(orders > 5000 ? 25 : 60);
                    }
                }),
                task -> new Thread(task).start());
        try {
            for (Runnable fault : faults) {
                awaitMoreOrders();
                filters = (filters + 1 + random.nextInt(FILTERS.size() - 1)) % FILTERS.size();
                reload(FILTERS.get(filters));
                fault.run();
                awaitMoreOrders();
                if (killsNodes) {
                    int victim = random.nextInt(nodes.size());
                    Processes.kill(nodes.get(victim).process());
                    nodes.set(victim, nodes.get(victim).successor().ready());
                }
            }
        } finally {
            faultsAreOver = true;
        }
        sending.orTimeout(5, MINUTES).join();
        // Without its limit the backlog drains at once.
        reload(List.of("StripPrefix=1"));
    }

    private void awaitMoreOrders() {
        int enough = accepted.size() + 50 + random.nextInt(100);
        await().atMost(Duration.ofSeconds(40)).until(() -> accepted.size() >= enough);
    }

    private void reload(List<String> route) {
        nodes.forEach(node -> Processes.unchecked(
                () -> Files.move(GatewayProcess.write(config(route)), node.file(), StandardCopyOption.ATOMIC_MOVE)));
    }

    /** No order is sent twice, so that a second sending cannot hide a loss. */
    private void place(int order) {
        try {
            int status = nodes.get(order % nodes.size())
                    .http()
                    .send("POST", "/api/orders/" + order, "order " + order)
                    .status();
            if (status == 202) {
                accepted.add(order);
            } else if (status != 200) {
                turnedAway.incrementAndGet();
            }
        } catch (RuntimeException nodeIsDown) {
            turnedAway.incrementAndGet();
        }
    }

    private void check(String title, Table table) {
        await().atMost(Duration.ofMinutes(2))
                .pollInterval(Duration.ofMillis(500))
                .until(() -> nodes.get(0).admin().get("/actuator/queues").body().startsWith("{\"depth\":0,"));
        Map<String, List<Received>> arrived = upstream.received("").stream().collect(groupingBy(Received::text));
        List<Integer> lost = accepted.stream()
                .filter(order -> !arrived.containsKey("order " + order))
                .toList();
        table.row(title, accepted.size(), lost.size(), upstream.received("").size() - arrived.size(), turnedAway);
        assertThat(lost).isEmpty();
        arrived.forEach((text, copies) -> {
            assertThat(copies).extracting(Received::target).containsOnly(text.replace("order ", "/orders/"));
            assertThat(copies.stream()
                            .map(copy -> copy.headers().get("Idempotency-Key"))
                            .distinct())
                    .hasSize(1);
        });
        assertThat(nodes).allMatch(node -> node.log().contains("Reloaded"));
    }

    @Override
    public void close() {
        nodes.forEach(GatewayProcess::close);
        upstream.close();
    }
}
