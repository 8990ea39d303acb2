package dev.sluice.app.simulate;

import dev.sluice.core.store.CounterId;
import dev.sluice.engine.key.Key;
import dev.sluice.engine.key.KeyExpression;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntToLongFunction;
import org.jspecify.annotations.Nullable;

/** What each caller asked of one limit, in bounded memory. */
final class CallerStatistics {
    /** Beyond this many callers, peaks are kept for an even sample of them. */
    private static final int MAX_PEAKS = 200_000;

    private static final int MAX_REFUSED = 20_000;
    private static final int SHOWN = 5;

    private final Map<CounterId, Long> peaks = new HashMap<>();
    private final Map<CounterId, SimulationReport.Caller> refused = new HashMap<>();
    /** A caller is in the sample if these bits of its hash are 0. */
    private long sampleMask;

    void notePeak(CounterId caller, long units) {
        if ((caller.high() & sampleMask) == 0) {
            peaks.merge(caller, units, Math::max);
        }
        if (peaks.size() > MAX_PEAKS) {
            sampleMask = sampleMask * 2 + 1;
            peaks.keySet().removeIf(kept -> (kept.high() & sampleMask) != 0);
        }
    }

    void noteRefusal(KeyExpression expression, Key key) {
        refused.compute(
                key.counter(),
                (same, earlier) -> earlier == null
                        ? new SimulationReport.Caller(expression.display(key), 1)
                        : new SimulationReport.Caller(earlier.key(), earlier.refused() + 1));
        if (refused.size() > MAX_REFUSED) {
            long median = refused.values().stream()
                    .mapToLong(SimulationReport.Caller::refused)
                    .sorted()
                    .skip(MAX_REFUSED / 2)
                    .findFirst()
                    .orElseThrow();
            refused.values().removeIf(caller -> caller.refused() <= median);
        }
    }

    List<SimulationReport.Caller> hardestHit() {
        return refused.values().stream()
                .sorted(Comparator.comparingLong(SimulationReport.Caller::refused)
                        .reversed()
                        .thenComparing(SimulationReport.Caller::key))
                .limit(SHOWN)
                .toList();
    }

    /** Null if nobody called. */
    SimulationReport.@Nullable Sizing sizing(String setting) {
        long[] sorted =
                peaks.values().stream().mapToLong(Long::longValue).sorted().toArray();
        IntToLongFunction sparing = perMille -> sorted[(int) ((sorted.length * (long) perMille + 999) / 1000) - 1];
        return sorted.length == 0
                ? null
                : new SimulationReport.Sizing(
                        setting,
                        sorted.length * (sampleMask + 1),
                        sampleMask > 0,
                        sparing.applyAsLong(990),
                        sparing.applyAsLong(999));
    }
}
