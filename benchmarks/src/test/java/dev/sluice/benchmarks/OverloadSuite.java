package dev.sluice.benchmarks;

import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.Http;
import dev.sluice.redis.fixture.Ports;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.stream.Stream;

/** What happens to callers when an upstream turns slow or is offered too much. */
final class OverloadSuite {
    private static final Duration QUICK = Duration.ofMillis(5);
    private static final int PER_SECOND = 1000;
    private static final int FALLBACK = 203;
    private static final int PHASE_SECONDS = 15;

    private OverloadSuite() {}

    static void avalanche() {
        Table table = new Table(
                "One of two upstreams goes from 5 ms to 10 s, each route at " + PER_SECOND + " requests a second",
                "gateway",
                "phase",
                "healthy: 200s a second",
                "healthy: p99 ms",
                "sick: 200s a second",
                "sick: fallbacks a second");
        try (SlowService healthy = new SlowService(100_000, QUICK);
                SlowService sick = new SlowService(100_000, QUICK)) {
            String breaker = Config.breaker("timeout: 1s, fallback: {status: " + FALLBACK + "}");
            try (Contender sluice = Rig.sluice(
                    "Sluice",
                    new Config(healthy.url()).route("healthy", breaker).routeTo("sick", sick.url(), breaker),
                    List.of())) {
                phases(sluice, sick, table);
            }
            int port = Ports.free();
            Process process = Rig.stockProcess(
                    "stock-avalanche.yml", Map.of("port", port, "healthy", healthy.port(), "sick", sick.port()));
            await().atMost(Duration.ofSeconds(60)).until(() -> Ports.isListening(port));
            try (Contender stock =
                    new Contender("stock", process.toHandle(), "http://127.0.0.1:" + port, List.of(), 0)) {
                phases(stock, sick, table);
            }
        }
    }

    private static void phases(Contender gateway, SlowService sick, Table table) {
        FixedRate toHealthy = new FixedRate(gateway.port(), "/healthy/x");
        FixedRate toSick = new FixedRate(gateway.port(), "/sick/x");
        BiFunction<Integer, Integer, List<FixedRate.Result>> both =
                (rate, seconds) -> Http.all(Stream.of(toHealthy, toSick).map(route -> route.run(rate, seconds)));
        // Gently at first, since a cold JVM would trip the breakers by itself.
        Stream.of(PER_SECOND / 20, PER_SECOND / 4, PER_SECOND / 2, PER_SECOND, PER_SECOND)
                .forEach(rate -> both.apply(rate, 4));
        for (String phase : List.of("before", "slow", "first 15 s after", "next 15 s")) {
            sick.take(phase.equals("slow") ? Duration.ofSeconds(10) : QUICK);
            List<FixedRate.Result> results = both.apply(PER_SECOND, PHASE_SECONDS);
            table.row(
                    gateway.name(),
                    phase,
                    results.get(0).count(200) / PHASE_SECONDS,
                    results.get(0).millis(200, 99),
                    results.get(1).count(200) / PHASE_SECONDS,
                    results.get(1).count(FALLBACK) / PHASE_SECONDS);
        }
    }

    static void adaptive() {
        Table table = new Table(
                "An adaptive limit before an upstream that is offered three times its capacity",
                "upstream",
                "200s, % of capacity",
                "unloaded p99 ms",
                "overloaded p99 ms",
                "times the unloaded");
        for (int[] shape : new int[][] {{20, 20}, {5, 10}, {100, 100}}) {
            double capacity = shape[0] * 1000.0 / shape[1];
            try (SlowService service = new SlowService(shape[0], Duration.ofMillis(shape[1]));
                    Contender sluice = Rig.sluice(
                            "Sluice",
                            new Config(service.url())
                                    .route(
                                            "adaptive",
                                            Config.filter(
                                                    "ConcurrencyLimit", "max: 1000, key: route, adaptive: true")))) {
                FixedRate load = new FixedRate(sluice.port(), "/adaptive/x");
                load.run(capacity / 2, 6).join();
                double unloaded = load.run(capacity / 4, 4).join().millis(200, 99);
                FixedRate.Result overloaded =
                        load.run(3 * capacity, PHASE_SECONDS).join();
                table.row(
                        shape[0] + " workers of " + shape[1] + " ms",
                        100 * overloaded.count(200) / (capacity * PHASE_SECONDS),
                        unloaded,
                        overloaded.millis(200, 99),
                        overloaded.millis(200, 99) / unloaded);
            }
        }
    }
}
