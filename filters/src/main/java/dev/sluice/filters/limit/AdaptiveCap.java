package dev.sluice.filters.limit;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.netflix.concurrency.limits.limit.GradientLimit;
import dev.sluice.filters.request.RequestContext;
import dev.sluice.filters.upstream.Attempts;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatusCode;
import org.springframework.web.server.ServerWebExchange;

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

    AdaptiveCap(Range range) {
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

    /** Takes a place until the request ends, and then learns from the upstream's answer. */
    boolean tryEnter(ServerWebExchange exchange) {
        long entered = round.get();
        int cap = current();
        int before = inFlight.getAndUpdate(count -> count < cap ? count + 1 : count);
        if (before >= cap) {
            refusedThisRound = true;
            return false;
        }
        RequestContext.of(exchange).atEnd(() -> {
            int concurrency = Math.max(before + 1, inFlight.getAndDecrement());
            if (entered == round.get()) {
                learn(Attempts.of(exchange).latest(), concurrency, entered);
            }
        });
        return true;
    }

    private synchronized void learn(Attempts.@Nullable Result result, int concurrency, long entered) {
        if (entered != round.get() || result == null || result.nanos() == 0) {
            return;
        }
        HttpStatusCode status = result.status();
        boolean overloaded = status == null || status.value() == 429 || status.value() == 503 || status.value() == 504;
        // A quick error says nothing about how long real work takes, and must not pass for the unloaded latency.
        if (!overloaded && requireNonNull(status).isError()) {
            return;
        }
        long nanos = overloaded ? Math.max(result.nanos(), gradient.getRttNoLoad(NANOSECONDS)) : result.nanos();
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
