package dev.sluice.app.server;

import dev.sluice.filters.request.RequestState;
import dev.sluice.filters.upstream.Bodies;
import java.time.Duration;
import org.springframework.core.Ordered;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;
import reactor.netty.Connection;
import reactor.netty.http.server.HttpServerResponse;

/** Applies the clients' deadlines to each request, and while the node drains, asks each client to reconnect. */
final class ClientFilter implements WebFilter, Ordered {
    private final Duration stallTimeout;
    private final Drain drain;

    ClientFilter(Duration stallTimeout, Drain drain) {
        this.stallTimeout = stallTimeout;
        this.drain = drain;
    }

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE + 1;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
        RequestState state = RequestState.of(exchange);
        HttpServerResponse response = ServerHttpResponseDecorator.getNativeResponse(exchange.getResponse());
        ConnectionDeadlines.suspendFor(state, ((Connection) response).channel());
        if (drain.hasBegun()) {
            response.keepAlive(false);
        }
        return chain.filter(
                state.hasBody(exchange.getRequest())
                        ? Bodies.change(exchange, body -> StalledUpload.guard(body, state, stallTimeout))
                        : exchange);
    }
}
