package dev.sluice.filters.bandwidth;

import static java.util.Objects.requireNonNull;

import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.OnStoreFailure;
import dev.sluice.core.store.Rule;
import dev.sluice.filters.bandwidth.BandwidthLimitGatewayFilterFactory.Direction;
import dev.sluice.filters.key.KeyPart;
import dev.sluice.filters.limit.Limit;
import dev.sluice.filters.limit.LimitListener;
import dev.sluice.filters.reply.Refusal;
import dev.sluice.filters.reply.ReplyWriter;
import dev.sluice.filters.reply.Reply;
import dev.sluice.filters.request.RequestContext;
import dev.sluice.filters.upstream.Bodies;
import java.util.List;
import org.reactivestreams.Publisher;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.NettyWriteResponseFilter;
import org.springframework.core.Ordered;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Puts a throttle on a request's body, its response's, or both. */
public final class BandwidthFilter implements GatewayFilter, Ordered {
    private static final CounterId UPLOAD = CounterId.of("upload");
    private static final CounterId DOWNLOAD = CounterId.of("download");

    private final Limit limit;
    private final List<KeyPart> parts;
    private final Direction direction;
    private final BandwidthAllowances allowances;
    private final ReplyWriter replier;
    private final String appliedAttribute;

    BandwidthFilter(Limit limit, Direction direction, BandwidthAllowances allowances, ReplyWriter replier) {
        this.limit = limit;
        this.parts = limit.parts();
        this.direction = direction;
        this.allowances = allowances;
        this.replier = replier;
        this.appliedAttribute = BandwidthFilter.class.getName() + limit.identity();
    }

    public Limit limit() {
        return limit;
    }

    /** Outside everything that writes or replays a body, so that each byte on the wire counts once. */
    @Override
    public int getOrder() {
        return NettyWriteResponseFilter.WRITE_RESPONSE_FILTER_ORDER - 20;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        return KeyPart.whenPrepared(parts, exchange, () -> {
            Limit.Demand demand =
                    exchange.getAttributes().put(appliedAttribute, true) == null ? limit.demand(exchange) : null;
            if (demand == null) {
                return chain.filter(exchange);
            }
            Rule rule = demand.claim().charge().rule();
            if (rule.onStoreFailure() == OnStoreFailure.DENY
                    && rule.isEnforced()
                    && !allowances.store().isAvailable(demand.claim().charge().counter())) {
                limit.watcher().decided(demand.key(), LimitListener.Result.UNAVAILABLE, 0);
                RequestContext.of(exchange).logEntry().noteRefusal(limit.name());
                return replier.refuse(exchange, Reply.DEFAULT, Refusal.storeUnavailable(List.of(limit.name())));
            }
            return chain.filter(throttled(exchange, demand));
        });
    }

    private ServerWebExchange throttled(ServerWebExchange exchange, Limit.Demand demand) {
        RequestContext state = RequestContext.of(exchange);
        ServerWebExchange throttled = exchange;
        if (direction != Direction.DOWNLOAD && state.hasBody(exchange.getRequest())) {
            BodyThrottle upload = BodyThrottle.start(demand, UPLOAD, allowances, state);
            long length = exchange.getRequest().getHeaders().getContentLength();
            throttled = Bodies.change(throttled, body -> upload.pace(body, length));
        }
        if (direction != Direction.UPLOAD) {
            throttled = throttled
                    .mutate()
                    .response(new ThrottledResponse(
                            exchange.getResponse(), BodyThrottle.start(demand, DOWNLOAD, allowances, state), state))
                    .build();
        }
        return throttled;
    }

    private static final class ThrottledResponse extends ServerHttpResponseDecorator {
        private final BodyThrottle throttle;
        private final RequestContext state;

        ThrottledResponse(ServerHttpResponse response, BodyThrottle throttle, RequestContext state) {
            super(response);
            this.throttle = throttle;
            this.state = state;
        }

        @Override
        public Mono<Void> writeWith(Publisher<? extends DataBuffer> body) {
            if (!(body instanceof Mono<? extends DataBuffer> whole)) {
                return super.writeWith(
                        throttle.pace(Flux.from(body), getHeaders().getContentLength()));
            }
            // A body that is already paid for keeps its single write, and a refusal is not made to wait.
            return whole.flatMap(bytes -> isRefusal() || throttle.trySpend(bytes.readableByteCount())
                    ? super.writeWith(Mono.just(bytes))
                    : super.writeWith(throttle.pace(Flux.just(bytes), bytes.readableByteCount())));
        }

        @Override
        public Mono<Void> writeAndFlushWith(Publisher<? extends Publisher<? extends DataBuffer>> body) {
            // As one group, which the server flushes as it comes. It would ask for 32 groups ahead.
            return super.writeAndFlushWith(Mono.just(throttle.pace(
                    Flux.from(body).concatMap(Flux::from, 0), getHeaders().getContentLength())));
        }

        private boolean isRefusal() {
            return state.isAnsweredByGateway()
                    && requireNonNull(getStatusCode()).isError();
        }
    }
}
