package dev.sluice.app.server;

import dev.sluice.filters.request.Rejection;
import dev.sluice.filters.request.RequestContext;
import dev.sluice.filters.upstream.Bodies;
import io.netty.channel.Channel;
import java.time.Duration;
import org.springframework.core.Ordered;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;
import reactor.netty.Connection;
import reactor.netty.http.server.HttpServerResponse;

/** Applies the client's deadlines and share to each request, and while the node drains, asks each client to reconnect. */
final class ClientLimitsFilter implements WebFilter, Ordered {
    private final Duration stallTimeout;

    private final ShutdownDrain drain;

    ClientLimitsFilter(Duration stallTimeout, ShutdownDrain drain) {
        this.stallTimeout = stallTimeout;

        this.drain = drain;
    }

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE + 1;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
        RequestContext state = RequestContext.of(exchange);
        HttpServerResponse response = ServerHttpResponseDecorator.getNativeResponse(exchange.getResponse());
        Channel channel = ((Connection) response).channel();
        UploadStallTimeout upload =
                state.hasBody(exchange.getRequest()) ? new UploadStallTimeout(state, channel, stallTimeout) : null;
        ClientConnection connection = ClientConnection.of(channel);
        if (connection != null) {
            connection.serve(state, upload);
            if (!connection.occupy(state.client())) {
                response.keepAlive(false);
                exchange.getResponse().getHeaders().set(HttpHeaders.RETRY_AFTER, "1");
                return Mono.error(
                        new Rejection(HttpStatus.SERVICE_UNAVAILABLE, "This client has too many requests in flight."));
            }
        }
        if (drain.hasBegun()) {
            response.keepAlive(false);
        }
        if (upload == null) {
            return chain.filter(exchange);
        }
        boolean sized = exchange.getRequest().getHeaders().containsHeader(HttpHeaders.CONTENT_LENGTH);
        return chain.filter(Bodies.change(exchange, sized ? upload::guard : upload::guardChunks));
    }
}
