package dev.sluice.benchmarks;

import java.util.Comparator;
import java.util.List;

/** CPU for each request, in microseconds. */
record Cost(double gateway, double redis, double perSecond) {
    double total() {
        return gateway + redis;
    }

    static Cost median(List<Cost> rounds) {
        return rounds.stream()
                .sorted(Comparator.comparingDouble(Cost::total))
                .toList()
                .get(rounds.size() / 2);
    }
}
