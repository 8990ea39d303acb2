package dev.sluice.filters.upstream;

import java.util.function.UnaryOperator;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;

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
}
