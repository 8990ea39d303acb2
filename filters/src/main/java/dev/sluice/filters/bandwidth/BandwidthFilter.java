package dev.sluice.filters.bandwidth;

import static java.util.Objects.requireNonNull;

import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.OnStoreFailure;
import dev.sluice.core.store.Rule;
import dev.sluice.engine.LimitEnforcer;
import dev.sluice.engine.RequestContext;
import dev.sluice.engine.key.KeyPart;
import dev.sluice.engine.limit.Limit;
import dev.sluice.engine.limit.LimitCheck;
import dev.sluice.engine.limit.LimitListener;
import dev.sluice.engine.reply.Refusal;
import dev.sluice.engine.reply.Reply;
import dev.sluice.filters.bandwidth.BandwidthLimitGatewayFilterFactory.Direction;
import dev.sluice.filters.reply.ReplyWriter;
import dev.sluice.filters.request.ExchangeView;
import java.util.List;
import org.reactivestreams.Publisher;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Puts a throttle on a request's body, its response's, or both. */
public final class BandwidthFilter implements GatewayFilter {
    private static final CounterId UPLOAD = CounterId.of("upload");
    private static final CounterId DOWNLOAD = CounterId.of("download");

    private final Limit limit;
    private final List<KeyPart> parts;
    private final Direction direction;
    private final BandwidthAllowances allowances;
    private final ReplyWriter replyWriter;

    BandwidthFilter(Limit limit, Direction direction, BandwidthAllowances allowances, ReplyWriter replyWriter) {
        this.limit = limit;
        this.parts = limit.parts();
        this.direction = direction;
        this.allowances = allowances;
        this.replyWriter = replyWriter;
    }

    public Limit limit() {
        return limit;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        ExchangeView request = ExchangeView.of(exchange);
        return request.whenPrepared(parts, () -> {
            RequestContext context = request.context();
            LimitCheck check = context.isFirstVisit(limit.identity())
                    ? LimitEnforcer.check(limit, request, context, List.of())
                    : null;
            if (check == null) {
                return chain.filter(exchange);
            }
            Rule rule = check.rule();
            if (rule.onStoreFailure() == OnStoreFailure.DENY
                    && rule.isEnforced()
                    && !allowances.store().isAvailable(check.counter())) {
                limit.listener().decided(check.key(), LimitListener.Result.UNAVAILABLE, 0);
                context.logEntry().noteRefusal(limit.name());
                return replyWriter.refuse(request, Reply.DEFAULT, Refusal.storeUnavailable(List.of(limit.name())));
            }
            return chain.filter(throttled(request, check));
        });
    }

    private ServerWebExchange throttled(ExchangeView request, LimitCheck check) {
        RequestContext context = request.context();
        ServerWebExchange exchange = request.exchange();
        ServerWebExchange throttled = exchange;
        if (direction != Direction.DOWNLOAD && request.hasBody()) {
            BodyThrottle upload = BodyThrottle.start(check, UPLOAD, allowances, context);
            long length = exchange.getRequest().getHeaders().getContentLength();
            throttled = request.withBody(body -> upload.pace(body, length));
        }
        if (direction != Direction.UPLOAD) {
            throttled = throttled
                    .mutate()
                    .response(new ThrottledResponse(
                            exchange.getResponse(), BodyThrottle.start(check, DOWNLOAD, allowances, context), context))
                    .build();
        }
        return throttled;
    }

    private static final class ThrottledResponse extends ServerHttpResponseDecorator {
        private final BodyThrottle throttle;
        private final RequestContext context;

        ThrottledResponse(ServerHttpResponse response, BodyThrottle throttle, RequestContext context) {
            super(response);
            this.throttle = throttle;
            this.context = context;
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
            return context.isAnsweredByGateway()
                    && requireNonNull(getStatusCode()).isError();
        }
    }
}
