package dev.sluice.filters.route;

import static dev.sluice.filters.request.ExchangeView.contextOf;

import dev.sluice.engine.RequestContext;
import dev.sluice.engine.request.MemoryBudget;
import dev.sluice.engine.request.Rejection;
import dev.sluice.filters.request.ExchangeView;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongPredicate;
import org.reactivestreams.Publisher;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Bounds bodies as they stream. The part that crosses a bound is never passed on, so the body never ends whole. */
final class BodyLimits {
    /** The buffers, and the text or object that is made of them. */
    private static final int COPIES = 3;

    /** The objects around each part, which are most of what a tiny chunk takes. */
    private static final int PART_BYTES = 256;

    private BodyLimits() {}

    /** 413 for a request body over this size. */
    static ServerWebExchange limitRequest(ServerWebExchange exchange, long maxBytes) {
        ExchangeView request = ExchangeView.of(exchange);
        if (!request.hasBody()) {
            return exchange;
        }
        return request.withBody(body -> Flux.defer(() -> {
            AtomicLong size = new AtomicLong();
            return whileAllowed(
                    body,
                    bytes -> size.addAndGet(bytes) <= maxBytes,
                    Rejection.CONTENT_TOO_LARGE,
                    "The body is larger than " + maxBytes + " bytes.");
        }));
    }

    /** For what holds a whole request body: also 503 when the memory budget is spent. */
    static ServerWebExchange holdRequest(ServerWebExchange exchange, long maxBytes) {
        return ExchangeView.of(limitRequest(exchange, maxBytes)).withBody(body -> reserved(body, contextOf(exchange)));
    }

    /** For what holds a whole response body, whose size the codecs bound. */
    static ServerWebExchange holdResponse(ServerWebExchange exchange) {
        RequestContext context = contextOf(exchange);
        return exchange.mutate()
                .response(new ServerHttpResponseDecorator(exchange.getResponse()) {
                    @Override
                    public Mono<Void> writeWith(Publisher<? extends DataBuffer> body) {
                        return super.writeWith(reserved(Flux.from(body), context));
                    }

                    @Override
                    public Mono<Void> writeAndFlushWith(Publisher<? extends Publisher<? extends DataBuffer>> body) {
                        return writeWith(Flux.concat(body));
                    }
                })
                .build();
    }

    /** For what writes a body that it has held. Given one value, the server would end the request before it has left. */
    static ServerWebExchange endAfterLastByte(ServerWebExchange exchange) {
        return exchange.mutate()
                .response(new ServerHttpResponseDecorator(exchange.getResponse()) {
                    @Override
                    public Mono<Void> writeWith(Publisher<? extends DataBuffer> body) {
                        return super.writeWith(Flux.from(body));
                    }
                })
                .build();
    }

    private static Flux<DataBuffer> reserved(Flux<DataBuffer> body, RequestContext context) {
        return Flux.defer(() -> {
            MemoryBudget.Reservation memory = context.reserveNecessary();
            return whileAllowed(
                            body,
                            bytes -> memory.tryGrow(COPIES * bytes + PART_BYTES),
                            HttpResponseStatus.SERVICE_UNAVAILABLE,
                            "The gateway has no memory for this body just now.")
                    .map(BodyLimits::copied);
        });
    }

    private static Flux<DataBuffer> whileAllowed(
            Flux<DataBuffer> body, LongPredicate allows, HttpResponseStatus status, String reason) {
        return body.map(part -> {
            if (!allows.test(part.readableByteCount())) {
                DataBufferUtils.release(part);
                throw new Rejection(status, reason);
            }
            return part;
        });
    }

    /**
     * Parts are slices that share a read's buffer and its count of references. Spring's codecs may release one twice when
     * they give up on a body, which would free that buffer under its other users.
     */
    private static DataBuffer copied(DataBuffer part) {
        byte[] bytes = new byte[part.readableByteCount()];
        part.read(bytes);
        DataBufferUtils.release(part);
        return part.factory().wrap(bytes);
    }
}
