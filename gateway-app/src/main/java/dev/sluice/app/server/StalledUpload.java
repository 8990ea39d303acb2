package dev.sluice.app.server;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.sluice.filters.request.Rejection;
import dev.sluice.filters.request.RequestState;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.HttpStatus;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Operators;
import reactor.core.publisher.Sinks;

/** Ends an upload whose client sends nothing while the gateway is ready for more. Throttled time does not count. */
final class StalledUpload {
    private final RequestState state;
    private final long timeoutNanos;
    private final Sinks.Empty<Void> stalled = Sinks.empty();
    private final AtomicLong wantedParts = new AtomicLong();
    private volatile long sinceNanos;
    private volatile @Nullable Future<?> timer;

    private StalledUpload(RequestState state, Duration timeout) {
        this.state = state;
        this.timeoutNanos = timeout.toNanos();
    }

    static Flux<DataBuffer> guard(Flux<DataBuffer> body, RequestState state, Duration timeout) {
        return Flux.defer(() -> new StalledUpload(state, timeout).watch(body));
    }

    private Flux<DataBuffer> watch(Flux<DataBuffer> body) {
        check();
        return body.doOnNext(part -> {
                    sinceNanos = System.nanoTime();
                    wantedParts.decrementAndGet();
                })
                .doOnRequest(parts -> {
                    if (wantedParts.getAndUpdate(wanted -> Operators.addCap(wanted, parts)) == 0) {
                        sinceNanos = System.nanoTime();
                    }
                })
                .takeUntilOther(stalled.asMono())
                .doFinally(signal -> requireNonNull(timer).cancel(false));
    }

    private void check() {
        long left = wantedParts.get() == 0 ? timeoutNanos : timeoutNanos - (System.nanoTime() - sinceNanos);
        if (left <= 0) {
            stalled.tryEmitError(new Rejection(HttpStatus.REQUEST_TIMEOUT, "The request's body stalled."));
        } else {
            timer = state.loop().schedule(this::check, left, NANOSECONDS);
        }
    }
}
