package dev.sluice.filters.upstream;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.sluice.engine.RequestContext;
import dev.sluice.engine.request.Attempts;
import dev.sluice.engine.request.Rejection;
import dev.sluice.filters.request.MonoThen;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.web.server.ResponseStatusException;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;
import reactor.core.publisher.Operators;
import reactor.core.publisher.SignalType;
import reactor.util.context.Context;

/**
 * Times one call until its response headers, and ends it if they are late. The clock restarts with each part of an
 * upload and stands while the next part is awaited, so a slow client or a throttle is never held against the upstream.
 */
final class AttemptTimer extends BaseSubscriber<Void> {

    private final RequestContext context;
    private final LongConsumer onAnswer;
    private final RouteTimeouts timeouts;
    private final Map<String, Object> metadata;
    private final Duration timeout;
    private final MonoSink<Void> sink;
    private volatile long sinceNanos;
    private volatile boolean awaitingClient;
    private volatile boolean uploading;
    private volatile @Nullable Throwable uploadFailure;
    private volatile @Nullable Future<?> timer;

    /** The consumer is told the call's nanoseconds, just before the sink hears of its answer. */
    AttemptTimer(
            RequestContext context,
            RouteTimeouts timeouts,
            Map<String, Object> metadata,
            MonoSink<Void> sink,
            LongConsumer onAnswer) {
        this.context = context;
        this.timeouts = timeouts;
        this.metadata = metadata;
        this.timeout = requireNonNullElse(context.attempts().timeout(), timeouts.response(metadata));
        this.sink = sink;
        this.onAnswer = onAnswer;
    }

    /** A call with a body must read it through {@link #observed}. */
    void start(boolean hasBody, Supplier<Mono<Void>> call) {
        uploading = hasBody;
        progress(false);
        checkAfter(currentTimeout().toNanos());
        sink.onCancel(this);
        MonoThen.now(call).subscribe(this);
    }

    @Override
    public Context currentContext() {
        return Context.of(sink.contextView());
    }

    @Override
    protected void hookOnComplete() {
        onAnswer.accept(elapsedNanos());
        sink.success();
    }

    @Override
    protected void hookOnError(Throwable error) {
        if (uploadFailure == null && error instanceof UpstreamException failure) {
            fail(failure);
        } else if (uploadFailure != null || error instanceof Rejection) {
            sink.error(requireNonNullElse(uploadFailure, error));
        } else if (error instanceof ResponseStatusException late
                && late.getStatusCode().value() == 504) {
            fail(UpstreamException.late(timeout));
        } else {
            fail(UpstreamException.broken(error));
        }
    }

    @Override
    protected void hookFinally(SignalType signal) {
        requireNonNull(timer).cancel(false);
    }

    Flux<DataBuffer> observed(Flux<DataBuffer> body) {
        // The stock client asks for many parts at once, so it still awaits the client after one has come.
        AtomicLong wanted = new AtomicLong();
        return body.doOnNext(part -> progress(wanted.decrementAndGet() > 0))
                .doOnError(error -> uploadFailure = error)
                .doOnComplete(() -> {
                    uploading = false;
                    progress(false);
                })
                .doOnRequest(parts -> {
                    wanted.accumulateAndGet(parts, Operators::addCap);
                    progress(uploading);
                });
    }

    private Duration currentTimeout() {
        return uploading ? timeouts.upload(metadata, timeout) : timeout;
    }

    private void progress(boolean nowAwaitingClient) {
        sinceNanos = context.nanoTime();
        awaitingClient = nowAwaitingClient;
    }

    private long elapsedNanos() {
        return awaitingClient ? 0 : context.nanoTime() - sinceNanos;
    }

    private void checkAfter(long nanos) {
        timer = context.loop().schedule(this::check, nanos, NANOSECONDS);
    }

    private void check() {
        if (isDisposed()) {
            return;
        }
        long left = currentTimeout().toNanos() - elapsedNanos();
        if (left > 0) {
            checkAfter(left);
        } else {
            dispose();
            fail(UpstreamException.late(currentTimeout()));
        }
    }

    private void fail(UpstreamException failure) {
        context.attempts().add(new Attempts.Result(null, elapsedNanos()), !failure.isBeforeSending());
        sink.error(failure);
    }
}
