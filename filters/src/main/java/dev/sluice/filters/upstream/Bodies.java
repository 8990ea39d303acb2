package dev.sluice.filters.upstream;

import io.netty.util.ReferenceCountUtil;
import java.util.function.UnaryOperator;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Operators;

/** Changes a request's body as it streams. */
public final class Bodies {
    private Bodies() {}

    public static ServerWebExchange change(ServerWebExchange exchange, UnaryOperator<Flux<DataBuffer>> change) {
        return exchange.mutate()
                .request(new ServerHttpRequestDecorator(exchange.getRequest()) {
                    @Override
                    public Flux<DataBuffer> getBody() {
                        return change.apply(super.getBody());
                    }
                })
                .build();
    }

    /**
     * Releases each part that the body drops when it is cancelled. The hook replaces those further down, where
     * {@code doOnDiscard} would add to them and so release a part twice.
     */
    public static <T> Flux<T> releasingDiscarded(Flux<T> body) {
        return body.contextWrite(context -> Operators.enableOnDiscard(context, Bodies::release));
    }

    private static void release(Object discarded) {
        if (discarded instanceof DataBuffer part) {
            DataBufferUtils.release(part);
        } else {
            ReferenceCountUtil.release(discarded);
        }
    }
}
