package dev.sluice.app.server;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.sluice.engine.RequestContext;
import dev.sluice.engine.request.Rejection;
import io.netty.channel.Channel;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.springframework.core.io.buffer.DataBuffer;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Operators;
import reactor.core.publisher.Sinks;

/** Ends an upload whose client sends nothing while the gateway is ready for more. Throttled time does not count. */
final class UploadStallTimeout {
    /** Less than this is a trickle, which keeps the deadline off but not the bound on connections. */
    private static final int PROGRESS_BYTES = 1024;

    private final RequestContext context;
    private final Channel client;
    private final long timeoutNanos;
    private final Sinks.Empty<Void> stalled = Sinks.empty();
    private final AtomicLong wantedParts = new AtomicLong();
    private final AtomicLong progressNanos = new AtomicLong();
    private volatile long sinceNanos;
    private int recentBytes;
    private volatile boolean malformed;
    private volatile @Nullable Future<?> timer;

    UploadStallTimeout(RequestContext context, Channel client, Duration timeout) {
        this.context = context;
        this.client = client;
        this.timeoutNanos = timeout.toNanos();
    }

    Flux<DataBuffer> guard(Flux<DataBuffer> body) {
        return Flux.defer(() -> watch(body));
    }

    /** As {@link #guard}. After a malformed chunk the server completes the body, as if it were whole. */
    Flux<DataBuffer> guardChunks(Flux<DataBuffer> body) {
        return guard(body)
                .concatWith(Mono.defer(() -> client.isActive() && !malformed ? Mono.empty() : Mono.error(brokenOff())));
    }

    void markMalformed() {
        malformed = true;
    }

    /** The time for which the gateway has wanted more of the body and got no more than a trickle. */
    long waitedNanos(long nowNanos) {
        return wantedParts.get() > 0 ? nowNanos - progressNanos.get() : 0;
    }

    private Flux<DataBuffer> watch(Flux<DataBuffer> body) {
        sinceNanos = System.nanoTime();
        progressNanos.set(sinceNanos);
        check();
        return body.doOnNext(part -> {
                    sinceNanos = System.nanoTime();
                    recentBytes += part.readableByteCount();
                    if (recentBytes >= PROGRESS_BYTES) {
                        recentBytes = 0;
                        progressNanos.set(sinceNanos);
                    }
                    wantedParts.decrementAndGet();
                })
                .doOnRequest(parts -> {
                    if (wantedParts.getAndUpdate(wanted -> Operators.addCap(wanted, parts)) == 0) {
                        // The time since the last part was the gateway's own.
                        long now = System.nanoTime();
                        progressNanos.addAndGet(now - sinceNanos);
                        sinceNanos = now;
                    }
                })
                // A reset is the client's doing, and no fault of the gateway or the upstream.
                .onErrorMap(IOException.class, reset -> {
                    client.close();
                    return brokenOff();
                })
                .takeUntilOther(stalled.asMono())
                .doFinally(signal -> {
                    wantedParts.set(0);
                    requireNonNull(timer).cancel(false);
                });
    }

    private static Rejection brokenOff() {
        return new Rejection(HttpResponseStatus.BAD_REQUEST, "The request's body broke off.");
    }

    private void check() {
        long left = wantedParts.get() <= 0 ? timeoutNanos : timeoutNanos - (System.nanoTime() - sinceNanos);
        if (left <= 0) {
            stalled.tryEmitError(new Rejection(HttpResponseStatus.REQUEST_TIMEOUT, "The request's body stalled."));
        } else {
            timer = context.loop().schedule(this::check, left, NANOSECONDS);
        }
    }
}
