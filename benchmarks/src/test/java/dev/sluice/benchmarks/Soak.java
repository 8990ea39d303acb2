package dev.sluice.benchmarks;

import static dev.sluice.app.fixture.Config.breaker;
import static dev.sluice.app.fixture.Config.filter;
import static dev.sluice.app.fixture.Config.rateLimit;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.ProxyProcess;
import dev.sluice.app.fixture.Upstream;
import dev.sluice.redis.fixture.Processes;
import dev.sluice.redis.fixture.RedisProcess;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.assertj.core.api.SoftAssertions;

/**
 * Honest requests among misbehaving clients and upstreams, over every filter and reply, in a 256 MB heap. nginx gets
 * the same mix on a plain route, which shows what a proxy can be expected to withstand.
 */
final class Soak {
    private static final int TIMEOUT_SECONDS = 5;
    private static final String NEVER_OPENS =
            "failure-rate-threshold: 100, sliding-window-size: 500, " + "minimum-number-of-calls: 500";
    /** For connections and files that are opened on first use and then kept. */
    private static final int LASTING_DESCRIPTORS = 10;

    interface Client {
        void act();
    }

    /** Runs misdeeds side by side, and keeps their connections open until the soak's checks are done. */
    static final class Background implements AutoCloseable {
        interface Task {
            void run() throws IOException;
        }

        private final ExecutorService threads = Executors.newCachedThreadPool();
        private final Queue<HttpConnection> connections = new ConcurrentLinkedQueue<>();

        /** The proxy may well hang up on a misdeed, so the task's exception is of no interest. */
        void run(Task task) {
            threads.submit(() -> {
                task.run();
                return null;
            });
        }

        void closeAtEnd(HttpConnection connection) {
            connections.add(connection);
        }

        void finish() {
            threads.shutdown();
            assertThat(Processes.unchecked(() -> threads.awaitTermination(60, SECONDS)))
                    .as("every misdeed has ended")
                    .isTrue();
        }

        @Override
        public void close() throws IOException {
            threads.shutdownNow();
            for (HttpConnection connection : connections) {
                connection.close();
            }
        }
    }

    private Soak() {}

    static void run() {
        run(
                Long.parseLong(System.getenv().getOrDefault("SEED", "1")),
                Duration.ofSeconds(Long.parseLong(System.getenv().getOrDefault("SOAK_SECONDS", "120"))));
    }

    static void run(long seed, Duration length) {
        SoakTally sluice = new SoakTally();
        SoakTally reference = new SoakTally();
        try (RedisProcess redis = RedisProcess.redis("appendonly yes");
                Upstream echo = new Upstream("echo");
                SoakUpstream upstream = new SoakUpstream(sluice);
                SoakUpstream referenceUpstream = new SoakUpstream(reference);
                ProxyProcess nginx = ProxyProcess.nginx(
                        "benchmarks/src/test/resources/soak-nginx.conf",
                        "80",
                        Map.of(
                                "service.invalid", referenceUpstream.url().replace("http://", ""),
                                "http://echo.invalid", echo.url()));
                GatewayProcess gateway = start(config(upstream.url(), echo.url(), redis));
                Background background = new Background()) {
            double descriptors = gateway.metric("process_files_open_files");
            long endNanos = System.nanoTime() + length.toNanos();
            Random seeds = new Random(seed);
            List<String> routes = List.copyOf(routes("").keySet());
            List<CompletableFuture<Void>> clients = new ArrayList<>();
            for (int i = 0; i < 6; i++) {
                clients.add(repeat(new HonestClient(gateway.port(), routes, next(seeds), sluice), 50, endNanos));
            }
            clients.add(repeat(
                    new MisbehavingClient(gateway.port(), routes, next(seeds), sluice, background), 20, endNanos));
            int port = nginx.http().port();
            List<String> plain = List.of("plain");
            clients.add(repeat(new HonestClient(port, plain, next(seeds), reference), 50, endNanos));
            clients.add(repeat(new MisbehavingClient(port, plain, next(seeds), reference, background), 50, endNanos));
            clients.forEach(CompletableFuture::join);
            background.finish();

            print(seed, length, Map.of("Sluice", sluice, "nginx", reference));
            SoftAssertions.assertSoftly(checks -> {
                checks.assertThat(sluice.wrongBytes()).as("wrong bytes").isEmpty();
                checks.assertThat(sluice.failures()).as("failures").isEmpty();
                checks.assertThat(sluice.honest()).containsKeys(routes.toArray(String[]::new));
                checks.assertThat(sluice.honest()).containsKey("socket");
                checks.assertThat(sluice.routesWithCopies()).contains("stale", "cache");
                checks.assertThat(sluice.queued()).isNotEmpty();
                checks.check(() -> checkReturn(gateway, descriptors, sluice, upstream));
            });
        } catch (IOException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Each route's filters, by its id. */
    private static Map<String, List<String>> routes(String upstream) {
        Map<String, List<String>> routes = new LinkedHashMap<>();
        routes.put("plain", List.of());
        routes.put(
                "rate",
                List.of(
                        rateLimit("rate: 1000000/min, cost: 'response-header:X-Cost'"),
                        rateLimit("rate: 1/h, shadow: true")));
        routes.put("wait", List.of(rateLimit("rate: 100/s, algorithm: leaky-bucket, max-wait: 20s")));
        routes.put(
                "migrated",
                List.of(filter(
                        "RequestRateLimiter",
                        "redis-rate-limiter.replenishRate: 10000, redis-rate-limiter.burstCapacity: 10000,"
                                + " key-resolver: ip")));
        routes.put("slots", List.of(filter("ConcurrencyLimit", "max: 20, key: route, max-wait: 20s")));
        routes.put("adaptive", List.of(filter("ConcurrencyLimit", "max: 200, min: 100, key: route, adaptive: true")));
        routes.put("bandwidth", List.of(filter("BandwidthLimit", "rate: 20MB/s, key: route, direction: both")));
        routes.put("breaker", List.of("ConcurrencyLimit=1000", breaker(NEVER_OPENS)));
        routes.put("retry", List.of(breaker(NEVER_OPENS), filter("Retry", "retries: 1, methods: [GET, PUT]")));
        routes.put("size", List.of(filter("RequestSize", "max-size: 1MB")));
        routes.put("cache", List.of("LocalResponseCache=1m,10MB"));
        routes.put("stale", List.of(breaker(NEVER_OPENS + ", fallback: {stale: 1min}")));
        routes.put("overflow", List.of(rateLimit("rate: 1/s, on-limit: {forward: '" + upstream + "'}")));
        routes.put("fallback", List.of(breaker("fallback: {forward: '/plain/{request}'}")));
        routes.put("fixed", List.of(rateLimit("rate: 0/s, on-limit: {status: 418, body: tea}")));
        routes.put("redirect", List.of(rateLimit("rate: 0/s, on-limit: {redirect: /plain}")));
        routes.put("respond", List.of("Respond=418,tea"));
        routes.put("queue", List.of(rateLimit("rate: 100/s, burst: 1, max-queue: 99999, on-limit: {enqueue: true}")));
        return routes;
    }

    private static Config config(String upstream, String echo, RedisProcess redis) {
        String timeout = TIMEOUT_SECONDS + "s";
        Config config = new Config(upstream)
                .redis(redis.url())
                .set("sluice.queue.secret", "the soak's secret")
                .set("sluice.store-timeout", timeout)
                .set(
                        "sluice.client",
                        "{header-timeout: %1$s, stall-timeout: %1$s, idle-timeout: %1$s}".formatted(timeout))
                .stock("httpclient.pool.max-idle-time", "2s")
                .routeTo("socket", echo, "ConcurrencyLimit=1000", "RateLimit=100000/s");
        routes(upstream)
                .forEach((id, filters) -> config.rawRoute(
                        "id: %s, uri: '%s', predicates: ['Path=/%1$s/{request}'], filters: [%s], metadata: %s"
                                .formatted(
                                        id,
                                        id.equals("fallback") ? Upstream.dead() : upstream,
                                        Config.list(filters.toArray(String[]::new)),
                                        "{response-timeout: %1$s, read-timeout: %1$s}".formatted(timeout))));
        return config;
    }

    private static GatewayProcess start(Config config) {
        return GatewayProcess.shipped(
                        config,
                        "-Xmx256m",
                        "-XX:+UseParallelGC",
                        "-XX:+ExitOnOutOfMemoryError",
                        "-Dio.netty.leakDetection.level=paranoid",
                        "-Dio.netty.leakDetection.targetRecords=0")
                .ready();
    }

    /** The stalled clients are still connected. A leaked buffer shows in the log, which is checked at the close. */
    private static void checkReturn(
            GatewayProcess gateway, double descriptors, SoakTally tally, SoakUpstream upstream) {
        await().atMost(Duration.ofSeconds(40))
                .pollInterval(Duration.ofMillis(500))
                .untilAsserted(() -> {
                    assertThat(tally.queued()).as("requests with a 202").allMatch(upstream::hasSeen);
                    for (String metric : List.of("sluice_slots", "sluice_budget_used_bytes", "sluice_connections")) {
                        assertThat(gateway.metric(metric)).as(metric).isZero();
                    }
                    assertThat(gateway.metric("process_files_open_files"))
                            .isLessThan(descriptors + LASTING_DESCRIPTORS);
                });
        Processes.run(
                GatewayProcess.JAVA.replaceFirst("java$", "jcmd"),
                Long.toString(gateway.process().pid()),
                "GC.run");
        assertThat(gateway.http().statuses(3, "/respond/again")).containsOnly(418);
        assertThat(gateway.log()).doesNotContain("IllegalReferenceCountException");
    }

    private static Random next(Random seeds) {
        return new Random(seeds.nextLong());
    }

    private static CompletableFuture<Void> repeat(Client client, int pauseMillis, long endNanos) {
        Runnable loop = () -> {
            while (System.nanoTime() < endNanos) {
                client.act();
                Processes.sleep(pauseMillis);
            }
        };
        return CompletableFuture.runAsync(loop, Floods::onNewThread);
    }

    private static void print(long seed, Duration length, Map<String, SoakTally> tallies) {
        Table table = new Table(
                "Soak of " + length.toSeconds() + " s with seed " + seed,
                "proxy",
                "honest requests served",
                "with a 202",
                "misdeeds",
                "failures",
                "wrong bytes");
        tallies.forEach((proxy, tally) -> table.row(
                proxy,
                SoakTally.sum(tally.honest()),
                tally.queued().size(),
                SoakTally.sum(tally.misbehaving()),
                tally.failures().size(),
                tally.wrongBytes().size()));
        tallies.forEach((proxy, tally) -> List.of(tally.failures(), tally.wrongBytes())
                .forEach(faults ->
                        faults.stream().limit(10).forEach(fault -> System.out.println(proxy + ": " + fault))));
    }
}
