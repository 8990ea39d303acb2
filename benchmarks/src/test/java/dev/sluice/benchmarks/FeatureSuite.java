package dev.sluice.benchmarks;

import static dev.sluice.app.fixture.Config.filter;
import static dev.sluice.app.fixture.Config.rateLimit;
import static dev.sluice.benchmarks.Rig.BREAKER;
import static dev.sluice.benchmarks.Rig.LIMIT;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.Jwts;
import dev.sluice.app.fixture.Upstream;
import dev.sluice.redis.fixture.Processes;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Each feature beside the usual route, in one process that serves them all. */
final class FeatureSuite {
    private static final String KEYED = "key: 'header:X-Key', rate: ";

    private final Config config;
    private final Map<String, Load> rows = new LinkedHashMap<>();

    private FeatureSuite(Rig rig) {

        this.config = rig.config()
                .set("sluice.user.jwt.secret", Jwts.SECRET)
                .set("sluice.trusted-proxies", "[127.0.0.1]")
                .set(
                        "spring.cloud.discovery.client.simple.instances.service",
                        "[{uri: '${upstream}'}, {uri: '${upstream}'}]");
        addRows();
        rows.keySet().removeIf(name -> !Rig.isPicked(name));
    }

    static void run() {
        try (Rig rig = new Rig()) {
            new FeatureSuite(rig).measure();
        }
    }

    private void addRows() {
        route("no limit, no breaker", Load::of);
        route(
                "three limits",
                Load::of,
                LIMIT,
                "RateLimit=100000000/s,header:X-Key",
                "RateLimit=100000000/day,header:X-Key,fixed-window",
                BREAKER);
        route(
                "sliding window, 120 slices, all in use",
                path -> Load.of(path).withKeys(1000),
                rateLimit(KEYED + "100000000/5s, slices: 120"),
                BREAKER);
        route(
                "fixed window",
                Load::of,
                rateLimit(KEYED + "100000000/day, algorithm: fixed-window, zone: Europe/Berlin"),
                BREAKER);
        route("token bucket", Load::of, rateLimit(KEYED + "100/min, burst: 100000000"), BREAKER);
        route("leaky bucket", Load::of, rateLimit(KEYED + "1000/s, algorithm: leaky-bucket"), BREAKER);
        route("warm-up", Load::of, rateLimit(KEYED + "1000/s, warm-up: 10s, max-wait: 1s"), BREAKER);
        route("concurrency limit", Load::of, "ConcurrencyLimit=1000,header:X-Key", BREAKER);

        route("rate and unreached bandwidth limit", Load::of, LIMIT, "BandwidthLimit=100MB/s,header:X-Key", BREAKER);

        route("JWT keys", path -> Load.of(path).withTokens(tokens()), "RateLimit=100000000/min,user", BREAKER);
        String plans = IntStream.range(0, 1000)
                .mapToObj(i -> "{match: plan" + i + ", rate: 99999999/min}")
                .collect(Collectors.joining(","));
        String ranges = IntStream.range(0, 10_000)
                .mapToObj(i -> "10." + i / 256 + "." + i % 256 + ".0/24")
                .collect(Collectors.joining(","));
        route(
                "1,000 plans and 10,000 ranges",
                path -> Load.of(path).withHeaders("X-Plan: plan999", "X-Forwarded-For: 10.200.1.1"),
                rateLimit(KEYED + "100000000/min, plan: 'header:X-Plan', plans: [" + plans + "], exempt: [" + ranges
                        + "]"),
                BREAKER);
        route("stale fallback armed", Load::of, LIMIT, Config.breaker("fallback: {stale: 1min}"));
        route(
                "Retry, on a POST of 1 KB",
                path -> Load.of(path).posting(1024),
                LIMIT,
                filter("Retry", "methods: [POST]"),
                BREAKER);
        config.routeTo("balanced", "lb://service", LIMIT, BREAKER).routeTo("broken", Upstream.dead(), LIMIT, BREAKER);
        rows.put("lb://", Load.of("/balanced/item"));
        rows.put("open breaker", Load.of("/broken/item").allRefused());
    }

    private void route(String name, Function<String, Load> load, String... filters) {
        String id = "row" + rows.size();
        config.route(id, filters);
        rows.put(name, load.apply("/" + id + "/item"));
    }

    private void measure() {
        try (Contender sluice = Rig.sluice("Sluice", config)) {
            sluice.warmed(Load.USUAL);
            Table table = new Table(
                    "Features: gateway + Redis, µs", "route", "its cost", "the usual route beside it", "times that");
            rows.forEach((name, load) -> {
                sluice.rewarmed(load);
                List<Cost> costs =
                        Cost.inTurns(List.of(() -> sluice.measure(load, 2), () -> sluice.measure(Load.USUAL, 2)));
                table.row(
                        name,
                        costs.get(0),
                        costs.get(1),
                        costs.get(0).total() / costs.get(1).total());
            });
        }
    }

    private static Path tokens() {
        List<String> tokens = IntStream.range(0, 10_000)
                .mapToObj(i -> Jwts.bearer("user" + i)[1])
                .toList();
        return Processes.unchecked(() -> Files.write(Processes.scratchFolder().resolve("tokens"), tokens));
    }
}
