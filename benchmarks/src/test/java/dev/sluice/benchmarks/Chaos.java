package dev.sluice.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.Crowd;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.redis.fixture.DelayingProxy;
import dev.sluice.redis.fixture.Processes;
import dev.sluice.redis.fixture.RedisCluster;
import dev.sluice.redis.fixture.RedisProcess;
import dev.sluice.redis.fixture.SentinelGroup;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.LongConsumer;
import java.util.stream.IntStream;

/** Three nodes under steady load, while faults strike in an order and at times drawn from a seed. */
final class Chaos implements AutoCloseable {
    private static final int NODES = 3;
    private static final long REQUEST_GAP_MILLIS = 25;

    /** {@code strike} returns once the fault is over; it is given how long to make it last. */
    private record Fault(String name, int limits, boolean hitsRedis, LongConsumer strike) {}

    private final List<GatewayProcess> nodes = new CopyOnWriteArrayList<>();
    private final ChaosLog log = new ChaosLog();
    private final Random random;
    private volatile boolean running = true;

    private Chaos(Config config, long seed) {
        this.random = new Random(seed);
        ChaosLog.ROUTES.forEach((route, limit) -> config.route(route, limit, "Respond=200"));
        IntStream.range(0, NODES).forEach(i -> nodes.add(GatewayProcess.shipped(config)));
        nodes.forEach(GatewayProcess::ready);
    }

    static void everywhere() {
        long seed = Long.parseLong(System.getenv().getOrDefault("SEED", "1"));
        standalone(seed);
        try (SentinelGroup group = new SentinelGroup();
                Chaos chaos = new Chaos(new Config("no://op").sentinel(group), seed)) {
            chaos.run("Sentinel", List.of(new Fault("failover", 2, true, millis -> {
                group.primary().kill();
                group.awaitFailover();
            })));
        }
        try (RedisCluster cluster = new RedisCluster(1);
                Chaos chaos = new Chaos(
                        new Config("no://op").set("spring.data.redis.cluster.nodes", cluster.addresses()), seed)) {
            chaos.run(
                    "Cluster",
                    List.of(
                            new Fault("resharding", 1, true, millis -> cluster.reshard(5000)),
                            new Fault("failover", 2, true, millis -> {
                                cluster.primaries().get(1).kill();
                                cluster.awaitHealthy();
                            })));
        }
    }

    static void standalone(long seed) {
        try (RedisProcess redis = RedisProcess.redis("appendonly yes");
                DelayingProxy network = new DelayingProxy(redis.port(), Duration.ZERO);
                Chaos chaos = new Chaos(
                        new Config("no://op").set("spring.data.redis.url", "redis://127.0.0.1:" + network.port()),
                        seed)) {
            chaos.run(
                    "One Redis",
                    List.of(
                            outage("frozen", redis::freeze, redis::thaw),
                            outage("killed and restarted", redis::kill, redis::start),
                            outage("partitioned", () -> network.cut(true), () -> network.cut(false)),
                            outage(
                                    "at maxmemory",
                                    () -> redis.cli("config set maxmemory 1"),
                                    () -> redis.cli("config set maxmemory 0")),
                            new Fault("data lost", 2, true, millis -> redis.cli("flushall")),
                            new Fault("scripts flushed", 1, true, millis -> redis.cli("script flush")),
                            new Fault("node paused for 2 s", 1, false, millis -> chaos.pauseNode()),
                            new Fault("node killed", 1, false, millis -> chaos.replaceNode())));
        }
    }

    private static Fault outage(String name, Runnable begin, Runnable end) {
        return new Fault(name, 2, true, millis -> {
            begin.run();
            Processes.sleep(millis);
            end.run();
        });
    }

    private void pauseNode() {
        Process node = nodes.get(random.nextInt(NODES)).process();
        Processes.signal(node, "STOP");
        Processes.sleep(2000);
        Processes.signal(node, "CONT");
    }

    private void replaceNode() {
        int index = random.nextInt(NODES);
        Processes.kill(nodes.get(index).process());
        nodes.set(index, nodes.get(index).successor().ready());
    }

    private void run(String title, List<Fault> faults) {
        List<String> routes = List.copyOf(ChaosLog.ROUTES.keySet());
        CompletableFuture<Void> clients = CompletableFuture.runAsync(
                () -> Crowd.run(
                        NODES * routes.size(),
                        client -> press(nodes.get(client % NODES).port(), routes.get(client / NODES))),
                task -> new Thread(task).start());
        List<Fault> schedule = new ArrayList<>(faults);
        Collections.shuffle(schedule, random);
        Processes.sleep(3000);
        for (Fault fault : schedule) {
            long began = System.currentTimeMillis();
            fault.strike().accept(1200 + random.nextInt(800));
            log.episodes.add(new ChaosLog.Episode(
                    fault.name(), began, System.currentTimeMillis(), fault.limits(), fault.hitsRedis()));
            Processes.sleep(ChaosLog.RECOVERY_MILLIS);
            assertThat(nodes)
                    .allSatisfy(node -> assertThat(
                                    node.admin().get("/actuator/health").body())
                            .as("exact again after " + fault.name())
                            .contains("\"available\":true"));
            Processes.sleep(ChaosLog.PERIOD_MILLIS + 100 + random.nextInt(400));
        }
        running = false;
        clients.join();
        log.check(new Table(
                "Chaos: " + title, "fault", "requests", "slowest answer, ms", "5xx", "most admitted, times the limit"));
    }

    private void press(int port, String route) {
        try (Crowd.Line line = new Crowd.Line(port)) {
            while (running) {
                long sent = System.currentTimeMillis();
                int status = 0;
                try {
                    status = line.get("/" + route);
                } catch (IllegalStateException broken) {
                    line.close();
                }
                // Rounded up, so that the grant lies inside.
                log.exchanges.add(new ChaosLog.Exchange(route, sent, System.currentTimeMillis() + 1, status));
                Processes.sleep(REQUEST_GAP_MILLIS);
            }
        }
    }

    @Override
    public void close() {
        running = false;
        nodes.forEach(GatewayProcess::close);
    }
}
