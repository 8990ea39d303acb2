package dev.sluice.benchmarks;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Runs the named suites, or the comparison with the peers, and prints Markdown. */
public final class Benchmarks {
    private static final Map<String, Runnable> SUITES = new TreeMap<>(Map.ofEntries(
            Map.entry("peers", PeerSuite::run),
            Map.entry("start", PeerSuite::startUp),
            Map.entry("inputs", InputSuite::run),
            Map.entry("features", FeatureSuite::run),
            Map.entry("deployments", DeploymentSuite::run),
            Map.entry("decide", DecisionSuite::run),
            Map.entry("api-memory", InMemoryApiSuite::run),
            Map.entry("api-redis", RedisApiSuite::run),
            Map.entry("memory", MemorySuite::run),
            Map.entry("queue", QueueSuite::run),
            Map.entry("orders", OrderSuite::run),
            Map.entry("avalanche", OverloadSuite::avalanche),
            Map.entry("adaptive", OverloadSuite::adaptive),
            Map.entry("chaos", Chaos::everywhere),
            Map.entry("soak", Soak::run),
            Map.entry("floods", FloodSuite::run),
            Map.entry("bursts", BurstPlot::run)));

    private Benchmarks() {}

    public static void main(String[] arguments) {
        List<String> names = arguments.length == 0 ? List.of("peers") : List.of(arguments);
        if (!SUITES.keySet().containsAll(names)) {
            System.err.println("The suites are " + SUITES.keySet());
            System.exit(2);
        }
        int status = 0;
        try {
            names.forEach(name -> SUITES.get(name).run());
        } catch (RuntimeException | AssertionError e) {
            e.printStackTrace();
            status = 1;
        }
        System.exit(status);
    }
}
