package dev.sluice.filters.limit;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.netflix.concurrency.limits.limit.GradientLimit;
import dev.sluice.filters.request.RequestState;
import dev.sluice.filters.upstream.Attempts;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatusCode;
import org.springframework.web.server.ServerWebExchange;

/**
 * This node's cap on a limit's requests in flight, found from the upstream's latency. Netflix's gradient limit is the
 * one that measures the unloaded latency again from time to time; its siblings drift upward under lasting overload.
 */
public final class AdaptiveCap {
    private static final int INITIAL = 20;
    /** The cap shrinks once latency passes this multiple of the unloaded one. */
    private static final double TOLERANCE = 1.5;

    public record Range(int min, int max) {}

    private final Range range;
    private final GradientLimit gradient;
    private final AtomicInteger inFlight = new AtomicInteger();

    AdaptiveCap(Range range) {
        this.range = range;
        this.gradient = GradientLimit.newBuilder()
                .minLimit(range.min())
                .maxConcurrency(range.max())
                .initialLimit(clamped(INITIAL))
                .rttTolerance(TOLERANCE)
                .build();
    }

    public int current() {
        return clamped(gradient.getLimit());
    }

    /** Takes a place until the request ends, and then learns from the upstream's answer. */
    boolean tryEnter(ServerWebExchange exchange) {
        int cap = current();
        int before = inFlight.getAndUpdate(count -> count < cap ? count + 1 : count);
        if (before >= cap) {
            return false;
        }
        RequestState.of(exchange).atEnd(() -> {
            inFlight.decrementAndGet();
            learn(Attempts.of(exchange).latest(), before + 1);
        });
        return true;
    }

    private void learn(Attempts.@Nullable Result result, int concurrency) {
        if (result == null || result.nanos() == 0) {
            return;
        }
        HttpStatusCode status = result.status();
        boolean overloaded = status == null || status.value() == 429 || status.value() == 503 || status.value() == 504;
        // A quick error says nothing about how long real work takes, and must not pass for the unloaded latency.
        if (overloaded) {
            gradient.onSample(0, Math.max(result.nanos(), gradient.getRttNoLoad(NANOSECONDS)), concurrency, true);
        } else if (!requireNonNull(status).isError()) {
            gradient.onSample(0, result.nanos(), concurrency, false);
        }
    }

    private int clamped(int limit) {
        return Math.max(range.min(), Math.min(range.max(), limit));
    }
}
