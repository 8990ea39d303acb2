package dev.sluice.filters.request;

import dev.sluice.engine.RequestContext;
import dev.sluice.engine.request.Client;
import dev.sluice.engine.request.ClientFinder;
import dev.sluice.engine.request.ClientSettings;
import dev.sluice.engine.request.RequestPaths;
import dev.sluice.engine.request.TrustedHeaders;
import dev.sluice.filters.internals.NettyAccess;
import io.netty.channel.Channel;
import io.netty.handler.codec.http.HttpHeaders;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.URI;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;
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
        HttpServerRequest request = NettyAccess.server(arrived.getRequest());
        if (request == null) {
            return filterMock(arrived, chain);
        }
        Channel channel = NettyAccess.channel(request);
        // The socket's own address, whatever the server has been told to believe.
        Client client = clients.find(peer(request.connectionRemoteAddress()), request.requestHeaders());
        boolean anyUnusual = trusted.removeUnproven(request.requestHeaders(), client);
        RequestContext context =
                ExchangeView.begin(arrived, client, channel.eventLoop()).context();
        context.setUnusualHeaderName(anyUnusual);
        return MonoThen.now(() -> chain.filter(asRouted(arrived, request.requestHeaders(), context)))
                .doFinally(signal -> {
                    // For a stock WebSocket the chain completes with the handshake.
                    if (request.isWebsocket()) {
                        channel.closeFuture().addListener(closed -> context.end());
                    } else {
                        context.end();
                    }
                });
    }

    /** A test's request, with no server below it. It is lent an event loop, and its headers are changed in a copy. */
    private Mono<Void> filterMock(ServerWebExchange arrived, WebFilterChain chain) {
        HttpHeaders headers = MockMessages.headersOf(arrived.getRequest());
        Client client = clients.find(peer(arrived.getRequest().getRemoteAddress()), headers);
        boolean anyUnusual = trusted.removeUnproven(headers, client);
        ServerWebExchange served = arrived.mutate()
                .request(request -> request.uri(MockMessages.uriOf(arrived.getRequest()))
                        .headers(own -> NettyAccess.replace(own, headers)))
                .response(MockMessages.draining(arrived.getResponse(), arrived.getAttributes()))
                .build();
        RequestContext context =
                ExchangeView.begin(served, client, ServerLoops.next()).context();
        context.setUnusualHeaderName(anyUnusual);
        return Mono.defer(() -> chain.filter(asRouted(served, headers, context)))
                .doFinally(signal -> context.end())
                .subscribeOn(Schedulers.fromExecutor(context.loop()));
    }

    private static InetAddress peer(@Nullable SocketAddress address) {
        return address instanceof InetSocketAddress socket && !socket.isUnresolved()
                ? socket.getAddress()
                : InetAddress.getLoopbackAddress();
    }

    private static ServerWebExchange asRouted(ServerWebExchange arrived, HttpHeaders headers, RequestContext context) {
        ServerHttpRequest request = arrived.getRequest();
        URI normal = RequestPaths.normalize(request.getURI());
        if (!normal.equals(request.getURI())) {
            request = request.mutate().uri(normal).build();
        }
        if (context.client().peerIsTrusted()) {
            request = new ProxiedRequest(request, headers, context.client());
        }
        if (request == arrived.getRequest()) {
            return arrived;
        }
        ServerWebExchange changed = arrived.mutate().request(request).build();
        context.routeAs(ExchangeView.of(changed));
        return changed;
    }
}
