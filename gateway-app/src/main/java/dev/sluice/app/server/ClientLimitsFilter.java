package dev.sluice.app.server;

import static java.util.Objects.requireNonNull;

import dev.sluice.engine.RequestContext;
import dev.sluice.engine.request.Rejection;
import dev.sluice.filters.internals.NettyAccess;
import dev.sluice.filters.request.ExchangeView;
import io.netty.channel.Channel;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.time.Duration;
import org.springframework.http.HttpHeaders;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;
import reactor.netty.http.server.HttpServerResponse;

/** Applies the client's deadlines and share to each request, and while the node drains, asks each client to reconnect. */
final class ClientLimitsFilter implements WebFilter {
    private final Duration stallTimeout;

    private final ShutdownDrain drain;

    ClientLimitsFilter(Duration stallTimeout, ShutdownDrain drain) {
        this.stallTimeout = stallTimeout;

        this.drain = drain;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
        ExchangeView request = ExchangeView.of(exchange);
        RequestContext context = request.context();
        HttpServerResponse response = requireNonNull(NettyAccess.server(request.response()));
        Channel channel = NettyAccess.channel(response);
        UploadStallTimeout upload = request.hasBody() ? new UploadStallTimeout(context, channel, stallTimeout) : null;
        ClientConnection connection = ClientConnection.of(channel);
        if (connection != null) {
            connection.serve(context, upload);
            if (!connection.occupy(context.client())) {
                response.keepAlive(false);
                exchange.getResponse().getHeaders().set(HttpHeaders.RETRY_AFTER, "1");
                return Mono.error(new Rejection(
                        HttpResponseStatus.SERVICE_UNAVAILABLE, "This client has too many requests in flight."));
            }
        }
        if (drain.hasBegun()) {
            response.keepAlive(false);
        }
        if (upload == null) {
            return chain.filter(exchange);
        }
        boolean sized = exchange.getRequest().getHeaders().containsHeader(HttpHeaders.CONTENT_LENGTH);
        return chain.filter(request.withBody(sized ? upload::guard : upload::guardChunks));
    }
}
