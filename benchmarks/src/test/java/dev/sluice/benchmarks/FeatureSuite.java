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
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Each feature and input beside the usual route, in one process that serves them all. */
final class FeatureSuite {
    private static final Load USUAL = Load.of("/open/item");
    private static final String KEYED = "key: 'header:X-Key', rate: ";
    private static final String[] BROWSER = {
        "User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36",
        "Accept: text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,*/*;q=0.8",
        "Accept-Language: en-GB,en;q=0.9,de;q=0.8",
        "Accept-Encoding: gzip, deflate, br, zstd",
        "Referer: https://shop.example/items?page=2",
        "Sec-Fetch-Dest: document",
        "Sec-Fetch-Mode: navigate",
        "Sec-Fetch-Site: same-origin",
        "Sec-Ch-Ua-Platform: \"Linux\"",
        "Upgrade-Insecure-Requests: 1",
        "Priority: u=0, i",
        "Cookie: session=" + "0123456789".repeat(100)
    };

    private final Rig rig;
    private final Config config;
    private final Map<String, Load> rows = new LinkedHashMap<>();

    private FeatureSuite(Rig rig) {
        this.rig = rig;
        this.config = rig.config()
                .set("sluice.user.jwt.secret", Jwts.SECRET)
                .set("sluice.trusted-proxies", "[127.0.0.1]")
                .set(
                        "spring.cloud.discovery.client.simple.instances.service",
                        "[{uri: '${upstream}'}, {uri: '${upstream}'}]");
        limits();
        inputs();
        rows.keySet().removeIf(name -> !Rig.isPicked(name));
    }

    static void run() {
        try (Rig rig = new Rig()) {
            new FeatureSuite(rig).measure();
        }
    }

    private void limits() {
        route("no limit, no breaker", Load::of);
        route(
                "three limits",
                Load::of,
                LIMIT,
                "RateLimit=100000000/s,header:X-Key",
                "RateLimit=100000000/day,header:X-Key,fixed-window",
                BREAKER);
        route("sliding window, 120 slices", Load::of, rateLimit(KEYED + "100000000/10s, slices: 120"), BREAKER);
        route(
                "fixed window",
                Load::of,
                rateLimit(KEYED + "100000000/day, algorithm: fixed-window, zone: Europe/Berlin"),
                BREAKER);
        route("token bucket", Load::of, rateLimit(KEYED + "100/min, burst: 100000000"), BREAKER);
        route("leaky bucket", Load::of, rateLimit(KEYED + "1000/s, algorithm: leaky-bucket"), BREAKER);
        route("warm-up", Load::of, rateLimit(KEYED + "1000/s, warm-up: 10s, max-wait: 1s"), BREAKER);
        route("concurrency limit", Load::of, "ConcurrencyLimit=1000,header:X-Key", BREAKER);
        route("concurrency limit, one key", Load::of, "ConcurrencyLimit=1000,route", BREAKER);
        route("rate and unreached bandwidth limit", Load::of, LIMIT, "BandwidthLimit=100MB/s,header:X-Key", BREAKER);
        route(
                "unreached bandwidth limit, 1 MB responses",
                path -> Load.of(path + rig.sized(1 << 20)).withKeys(1),
                LIMIT,
                "BandwidthLimit=100GB/s,header:X-Key",
                BREAKER);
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
        config.routeTo("balanced", "lb://service", LIMIT, BREAKER).routeTo("broken", Upstream.dead(), LIMIT, BREAKER);
        rows.put("lb://", Load.of("/balanced/item"));
        rows.put("open breaker", Load.of("/broken/item").allRefused());
    }

    private void inputs() {
        rows.put("one hot key", USUAL.withKeys(1));
        route("a million keys", path -> Load.of(path).withKeys(1_000_000), LIMIT, BREAKER);
        rows.put("browser-sized headers", USUAL.withHeaders(BROWSER));
        rows.put("POST of 1 KB", USUAL.posting(1024));
        rows.put("POST of 100 KB", USUAL.posting(100 * 1024));
        route(
                "POST of 1 KB with Retry",
                path -> Load.of(path).posting(1024),
                LIMIT,
                filter("Retry", "methods: [POST]"),
                BREAKER);
        rows.put("1 KB responses", Load.of("/open" + rig.sized(1024)));
        rows.put("100 KB responses", Load.of("/open" + rig.sized(100 * 1024)));
        rows.put("1 MB responses", Load.of("/open" + rig.sized(1 << 20)).withKeys(1));
        rows.put("100 MB responses", Load.of("/open" + rig.sized(100 << 20)).withConnections(2));
        rows.put("16 connections", USUAL.withConnections(16));
        rows.put("1,000 connections", USUAL.withConnections(1000));
        rows.put("9,000 connections", USUAL.withConnections(9000));
    }

    private void route(String name, Function<String, Load> load, String... filters) {
        String id = "row" + rows.size();
        config.route(id, filters);
        rows.put(name, load.apply("/" + id + "/item"));
    }

    /** The usual route is measured between the rows, since the machine's speed drifts. */
    private void measure() {
        try (Contender sluice = Rig.sluice("Sluice", config)) {
            sluice.warmed(USUAL);
            Table table = new Table(
                    "Features and inputs",
                    "route",
                    "gateway µs",
                    "Redis µs",
                    "total µs",
                    "times the usual route",
                    "requests a second");
            List<Cost> usual = new ArrayList<>();
            rows.forEach((name, load) -> {
                sluice.warmed(load);
                usual.add(sluice.measure(USUAL, 2));
                Cost cost = Cost.median(Stream.generate(() -> sluice.measure(load, load.connections() > 1000 ? 5 : 2))
                        .limit(3)
                        .toList());
                Cost beside = Cost.median(usual.subList(Math.max(0, usual.size() - 3), usual.size()));
                table.row(
                        name,
                        cost.gateway(),
                        cost.redis(),
                        cost.total(),
                        cost.total() / beside.total(),
                        Math.round(cost.perSecond()));
            });
            Cost overall = Cost.median(usual);
            table.row(
                    "the usual route",
                    overall.gateway(),
                    overall.redis(),
                    overall.total(),
                    1.0,
                    Math.round(overall.perSecond()));
        }
    }

    private static Path tokens() {
        List<String> tokens = IntStream.range(0, 10_000)
                .mapToObj(i -> Jwts.bearer("user" + i)[1])
                .toList();
        return Processes.unchecked(() -> Files.write(Processes.scratchFolder().resolve("tokens"), tokens));
    }
}
