package dev.sluice.benchmarks;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Runs the named suites, or the comparison with the peers, and prints Markdown. */
public final class Benchmarks {
    private static final Map<String, Runnable> SUITES = new TreeMap<>(Map.of(
            "peers",
            PeerSuite::run,
            "avalanche",
            OverloadSuite::avalanche,
            "adaptive",
            OverloadSuite::adaptive,
            "queue",
            QueueSuite::run,
            "bursts",
            BurstPlot::run,
            "start",
            PeerSuite::startUp,
            "memory",
            MemorySuite::run,
            "chaos",
            Chaos::everywhere,
            "features",
            FeatureSuite::run,
            "deployments",
            DeploymentSuite::run));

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
