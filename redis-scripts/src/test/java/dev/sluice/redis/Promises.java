package dev.sluice.redis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.core.quota.FixedWindow;
import dev.sluice.core.quota.RateQuota;
import dev.sluice.core.quota.SlidingWindow;
import dev.sluice.core.store.Rule;
import java.util.Comparator;
import java.util.List;

/** Each algorithm's promise, checked on the times of its grants with no help from the algorithm. */
final class Promises {
    record Granted(long atMicros, long units) {}

    private Promises() {}

    static void check(Rule rule, List<Granted> unsorted) {
        List<Granted> grants = unsorted.stream()
                .sorted(Comparator.comparingLong(Granted::atMicros))
                .toList();
        for (int first = 0; first < grants.size(); first++) {
            long units = 0;
            for (int last = first; last < grants.size(); last++) {
                units += grants.get(last).units();
                long from = grants.get(first).atMicros();
                long to = grants.get(last).atMicros();
                assertThat((double) units)
                        .as("%s from %d to %d", rule, from, to)
                        .isLessThanOrEqualTo(allowed(rule, from, to));
            }
        }
    }

    private static double allowed(Rule rule, long from, long to) {
        RateQuota quota = (RateQuota) rule.quota();
        if (quota instanceof SlidingWindow) {
            return to - from < quota.periodMicros() ? quota.count() : Double.MAX_VALUE;
        }
        if (quota instanceof FixedWindow window) {
            return to < window.windowEnd(from) ? quota.count() : Double.MAX_VALUE;
        }
        // Grants are timed to the microsecond.
        return rule.capacity() + (double) (to - from + 1) * quota.count() / quota.periodMicros();
    }
}
