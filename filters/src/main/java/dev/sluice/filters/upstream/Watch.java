package dev.sluice.filters.upstream;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.sluice.filters.request.Rejection;
import dev.sluice.filters.request.RequestState;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.web.server.ResponseStatusException;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.MonoSink;
import reactor.core.publisher.SignalType;
import reactor.util.context.Context;

/**
 * Times one call until its response headers, and ends it if they are late. The clock restarts with each part of an
 * upload and stands while the next part is awaited, so a slow client or a throttle is never held against the upstream.
 */
final class Watch extends BaseSubscriber<Void> {
    private final ServerWebExchange exchange;
    private final RequestState state;
    private final Attempts attempts;
    private final Duration timeout;
    private final MonoSink<Void> sink;
    private volatile long sinceNanos = System.nanoTime();
    private volatile boolean awaitingClient;
    private volatile @Nullable Throwable uploadFailure;
    private volatile @Nullable Future<?> timer;

    Watch(ServerWebExchange exchange, Attempts attempts, Duration timeout, MonoSink<Void> sink) {
        this.exchange = exchange;
        this.state = RequestState.of(exchange);
        this.attempts = attempts;
        this.timeout = timeout;
        this.sink = sink;
    }

    void start(GatewayFilterChain chain) {
        checkAfter(timeout.toNanos());
        sink.onCancel(this);
        chain.filter(state.hasBody(exchange.getRequest()) ? Bodies.change(exchange, this::observed) : exchange)
                .subscribe(this);
    }

    @Override
    public Context currentContext() {
        return Context.of(sink.contextView());
    }

    @Override
    protected void hookOnComplete() {
        attempts.answered(exchange.getResponse(), elapsedNanos());
        sink.success();
    }

    @Override
    protected void hookOnError(Throwable error) {
        if (uploadFailure != null || error instanceof Rejection) {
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

    private Flux<DataBuffer> observed(Flux<DataBuffer> body) {
        AtomicBoolean uploaded = new AtomicBoolean();
        return body.doOnNext(part -> progress(false))
                .doOnError(error -> uploadFailure = error)
                .doOnComplete(() -> {
                    uploaded.set(true);
                    progress(false);
                })
                .doOnRequest(parts -> progress(!uploaded.get()));
    }

    private void progress(boolean nowAwaitingClient) {
        sinceNanos = System.nanoTime();
        awaitingClient = nowAwaitingClient;
    }

    private long elapsedNanos() {
        return awaitingClient ? 0 : System.nanoTime() - sinceNanos;
    }

    private void checkAfter(long nanos) {
        timer = state.loop().schedule(this::check, nanos, NANOSECONDS);
    }

    private void check() {
        if (isDisposed()) {
            return;
        }
        long left = timeout.toNanos() - elapsedNanos();
        if (left > 0) {
            checkAfter(left);
        } else {
            dispose();
            fail(UpstreamException.late(timeout));
        }
    }

    private void fail(UpstreamException failure) {
        attempts.failed(failure, elapsedNanos());
        sink.error(failure);
    }
}
