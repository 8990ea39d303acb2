package dev.sluice.filters.request;

import static java.util.Objects.requireNonNull;

import dev.sluice.engine.RequestContext;
import dev.sluice.engine.request.Client;
import dev.sluice.engine.request.ClientFinder;
import dev.sluice.engine.request.ClientSettings;
import dev.sluice.engine.request.RequestPaths;
import dev.sluice.engine.request.TrustedHeaders;
import dev.sluice.filters.internals.NettyAccess;
import io.netty.channel.Channel;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;
import reactor.netty.http.server.HttpServerRequest;

/** The first thing that a request meets. After it the path is normal and no header claims what it cannot prove. */
public final class EdgeFilter implements WebFilter {
    private final ClientFinder clients;
    private final TrustedHeaders trusted;

    public EdgeFilter(ClientSettings settings, TrustedHeaders trusted) {
        this.clients = new ClientFinder(settings);
        this.trusted = trusted;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange arrived, WebFilterChain chain) {
        HttpServerRequest request = requireNonNull(NettyAccess.server(arrived.getRequest()));
        Channel channel = NettyAccess.channel(request);
        Client client = clients.find(peer(request), request.requestHeaders());
        boolean anyUnusual = trusted.removeUnproven(request.requestHeaders(), client);
        RequestContext context =
                ExchangeView.begin(arrived, client, channel.eventLoop()).context();
        context.setUnusualHeaderName(anyUnusual);
        return MonoThen.now(() -> chain.filter(asRouted(arrived, request, context)))
                .doFinally(signal -> {
                    // For a stock WebSocket the chain completes with the handshake.
                    if (request.isWebsocket()) {
                        channel.closeFuture().addListener(closed -> context.end());
                    } else {
                        context.end();
                    }
                });
    }

    /** The socket's own address, whatever the server has been told to believe. */
    private static InetAddress peer(HttpServerRequest request) {
        return request.connectionRemoteAddress() instanceof InetSocketAddress socket
                ? socket.getAddress()
                : InetAddress.getLoopbackAddress();
    }

    private static ServerWebExchange asRouted(
            ServerWebExchange arrived, HttpServerRequest server, RequestContext context) {
        ServerHttpRequest request = arrived.getRequest();
        URI normal = RequestPaths.normalize(request.getURI());
        if (!normal.equals(request.getURI())) {
            request = request.mutate().uri(normal).build();
        }
        if (context.client().peerIsTrusted()) {
            request = new ProxiedRequest(request, server.requestHeaders(), context.client());
        }
        if (request == arrived.getRequest()) {
            return arrived;
        }
        ServerWebExchange changed = arrived.mutate().request(request).build();
        context.routeAs(ExchangeView.of(changed));
        return changed;
    }
}
