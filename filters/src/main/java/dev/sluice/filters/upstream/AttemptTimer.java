package dev.sluice.filters.upstream;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.CLIENT_RESPONSE_CONN_ATTR;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR;

import dev.sluice.filters.request.Rejection;
import dev.sluice.filters.request.RequestContext;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.HttpHeaders;
import org.springframework.web.server.ResponseStatusException;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.MonoSink;
import reactor.core.publisher.SignalType;
import reactor.netty.channel.ChannelOperations;
import reactor.util.context.Context;

/**
 * Times one call until its response headers, and ends it if they are late. The clock restarts with each part of an
 * upload and stands while the next part is awaited, so a slow client or a throttle is never held against the upstream.
 */
final class AttemptTimer extends BaseSubscriber<Void> {
    private final ServerWebExchange exchange;
    private final RequestContext state;
    private final Attempts attempts;
    private final RouteTimeouts timeouts;
    private final Map<String, Object> metadata;
    private final Duration timeout;
    private final MonoSink<Void> sink;
    private volatile long sinceNanos = System.nanoTime();
    private volatile boolean awaitingClient;
    private volatile boolean uploading;
    private volatile @Nullable Throwable uploadFailure;
    private volatile @Nullable Future<?> timer;

    AttemptTimer(ServerWebExchange exchange, RouteTimeouts timeouts, MonoSink<Void> sink) {
        this.exchange = exchange;
        this.state = RequestContext.of(exchange);
        this.attempts = Attempts.of(exchange);
        this.timeouts = timeouts;
        this.metadata = exchange.<Route>getRequiredAttribute(GATEWAY_ROUTE_ATTR).getMetadata();
        this.timeout = requireNonNullElse(attempts.timeout(), timeouts.response(metadata));
        this.sink = sink;
    }

    void start(GatewayFilterChain chain) {
        uploading = state.hasBody(exchange.getRequest());
        checkAfter(currentTimeout().toNanos());
        sink.onCancel(this);
        chain.filter(uploading ? Bodies.change(exchange, this::observed) : exchange)
                .subscribe(this);
    }

    @Override
    public Context currentContext() {
        return Context.of(sink.contextView());
    }

    @Override
    protected void hookOnComplete() {
        attempts.answered(exchange.getResponse(), elapsedNanos());
        LoopDetection.noteResponse(exchange);
        // The stock client's connection. The distribution's own forwarding adds the timeout itself.
        if (exchange.getAttribute(CLIENT_RESPONSE_CONN_ATTR) instanceof ChannelOperations<?, ?> stock
                && !stock.isInboundDisposed()
                && stock.channel().isActive()) {
            String type = exchange.getResponse().getHeaders().getFirst(HttpHeaders.CONTENT_TYPE);
            stock.addHandlerFirst(new ReadTimeout(timeouts.read(metadata, type)));
        }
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

    private Flux<DataBuffer> observed(Flux<DataBuffer> body) {
        return body.doOnNext(part -> progress(false))
                .doOnError(error -> uploadFailure = error)
                .doOnComplete(() -> {
                    uploading = false;
                    progress(false);
                })
                .doOnRequest(parts -> progress(uploading));
    }

    private Duration currentTimeout() {
        return uploading ? timeouts.upload(metadata, timeout) : timeout;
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
        long left = currentTimeout().toNanos() - elapsedNanos();
        if (left > 0) {
            checkAfter(left);
        } else {
            dispose();
            fail(UpstreamException.late(currentTimeout()));
        }
    }

    private void fail(UpstreamException failure) {
        attempts.failed(failure, elapsedNanos());
        sink.error(failure);
    }
}
