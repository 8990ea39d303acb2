package dev.sluice.engine.limit;

import static java.util.Objects.requireNonNull;

import com.netflix.concurrency.limits.limit.GradientLimit;
import dev.sluice.engine.request.Attempts;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * This node's cap on a limit's requests in flight, found from the upstream's latency by Netflix's gradient limit. The
 * gradient gets one sample a round, from a request that entered under the current cap. Fed every answer, it would
 * raise the cap many times before the first raise could show in the latency.
 */
public final class AdaptiveCap {
    private static final int INITIAL = 20;
    /** The cap shrinks once latency passes this multiple of the unloaded one. */
    private static final double TOLERANCE = 1.5;
    /** Measuring the unloaded latency anew means refusing requests, so it is done only while some are refused anyway. */
    private static final int REFUSING_ROUNDS_A_PROBE = 100;

    private static final int NEVER = -1;

    public record Range(int min, int max) {}

    private final Range range;
    private final AtomicInteger inFlight = new AtomicInteger();
    private final AtomicLong round = new AtomicLong();
    private volatile GradientLimit gradient;
    private volatile boolean refusedThisRound;
    private int refusingRounds;

    public AdaptiveCap(Range range) {
        this.range = range;
        this.gradient = startingAt(range, INITIAL);
    }

    private static GradientLimit startingAt(Range range, int cap) {
        return GradientLimit.newBuilder()
                .minLimit(range.min())
                .maxConcurrency(range.max())
                .initialLimit(clamped(range, cap))
                .rttTolerance(TOLERANCE)
                .smoothing(0.5)
                .probeInterval(NEVER)
                .build();
    }

    public int current() {
        return clamped(range, gradient.getLimit());
    }

    /** Takes a place, or returns null. Give the result the upstream's answer, if any, when the request ends. */
    public @Nullable Consumer<Attempts.@Nullable Result> tryEnter() {
        long entered = round.get();
        int cap = current();
        int before = inFlight.getAndUpdate(count -> count < cap ? count + 1 : count);
        if (before >= cap) {
            refusedThisRound = true;
            return null;
        }
        return answer -> {
            int concurrency = Math.max(before + 1, inFlight.getAndDecrement());
            if (entered == round.get()) {
                learn(answer, concurrency, entered);
            }
        };
    }

    private synchronized void learn(Attempts.@Nullable Result result, int concurrency, long entered) {
        if (entered != round.get() || result == null || result.nanos() == 0) {
            return;
        }
        Integer status = result.status();
        boolean overloaded = status == null || status == 429 || status == 503 || status == 504;
        // A quick error says nothing about how long real work takes, and must not pass for the unloaded latency.
        if (!overloaded && requireNonNull(status) >= 400) {
            return;
        }
        long nanos = overloaded ? Long.MAX_VALUE : result.nanos();
        gradient.onSample(0, nanos, concurrency, overloaded);
        if (refusedThisRound && ++refusingRounds % REFUSING_ROUNDS_A_PROBE == 0) {
            gradient = startingAt(range, current() / 3);
        }
        refusedThisRound = false;
        round.incrementAndGet();
    }

    private static int clamped(Range range, int limit) {
        return Math.max(range.min(), Math.min(range.max(), limit));
    }
}
