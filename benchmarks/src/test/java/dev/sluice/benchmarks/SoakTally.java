package dev.sluice.benchmarks;

import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentSkipListMap;

/** What the soak's clients and upstream have seen of one proxy. */
record SoakTally(
        Map<String, Integer> honest,
        Map<String, Integer> misbehaving,
        Set<String> routesWithCopies,
        Queue<Long> queued,
        Queue<String> failures,
        Queue<String> wrongBytes) {
    SoakTally() {
        this(
                new ConcurrentSkipListMap<>(),
                new ConcurrentSkipListMap<>(),
                ConcurrentHashMap.newKeySet(),
                new ConcurrentLinkedQueue<>(),
                new ConcurrentLinkedQueue<>(),
                new ConcurrentLinkedQueue<>());
    }

    static int sum(Map<String, Integer> counts) {
        return counts.values().stream().mapToInt(Integer::intValue).sum();
    }

    void served(String kind) {
        honest.merge(kind, 1, Integer::sum);
    }

    void wrong(String what) {
        wrongBytes.add(what);
    }

    /** A 200 that is not the right one is worse than a failure. */
    void unexpected(SoakRequest request, HttpMessage response) {
        (response.status() == 200 ? wrongBytes : failures)
                .add(request + " got " + response.firstLine() + " " + response.headers() + " and "
                        + (response.status() == 200 ? response.body().length + " bytes" : response.text()));
    }
}
