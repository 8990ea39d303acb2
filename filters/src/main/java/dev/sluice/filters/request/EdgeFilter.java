package dev.sluice.filters.request;

import dev.sluice.filters.config.Settings;
import io.netty.channel.Channel;
import io.netty.handler.codec.http.HttpHeaders;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.springframework.core.Ordered;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;
import reactor.netty.Connection;
import reactor.netty.http.server.HttpServerRequest;
import reactor.netty.http.server.HttpServerResponse;

/** The first thing that a request meets. After it the path is normal and no header claims what it cannot prove. */
public final class EdgeFilter implements WebFilter, Ordered {
    private final ClientFinder clients;
    private final TrustedHeaders trusted;

    public EdgeFilter(Settings.Clients settings, TrustedHeaders trusted) {
        this.clients = new ClientFinder(settings);
        this.trusted = trusted;
    }

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange arrived, WebFilterChain chain) {
        HttpServerRequest request = ServerHttpRequestDecorator.getNativeRequest(arrived.getRequest());
        Channel channel = ((Connection) request).channel();
        Client client = clients.find(peer(request), arrived.getRequest().getHeaders());
        removeUnproven(request.requestHeaders(), client, arrived);
        ServerWebExchange exchange = withNormalPath(arrived);
        if (client.peerIsTrusted()) {
            exchange = exchange.mutate()
                    .request(new ProxiedRequest(exchange.getRequest(), request.requestHeaders(), client))
                    .build();
        }
        RequestContext state = RequestContext.begin(exchange, client, channel.eventLoop());
        return chain.filter(exchange).doFinally(signal -> {
            // For a WebSocket the chain completes with the handshake.
            if (((HttpServerResponse) request).isWebsocket()) {
                channel.closeFuture().addListener(closed -> state.end());
            } else {
                state.end();
            }
        });
    }

    /** The socket's own address, whatever the server has been told to believe. */
    private static InetAddress peer(HttpServerRequest request) {
        return request.connectionRemoteAddress() instanceof InetSocketAddress socket
                ? socket.getAddress()
                : InetAddress.getLoopbackAddress();
    }

    private static ServerWebExchange withNormalPath(ServerWebExchange exchange) {
        URI uri = RequestPaths.normalize(exchange.getRequest().getURI());
        return uri.equals(exchange.getRequest().getURI())
                ? exchange
                : exchange.mutate().request(request -> request.uri(uri)).build();
    }

    private void removeUnproven(HttpHeaders headers, Client client, ServerWebExchange exchange) {
        List<CharSequence> unproven = new ArrayList<>(0);
        boolean namesHeaders = false;
        for (Iterator<Map.Entry<CharSequence, CharSequence>> all = headers.iteratorCharSequence(); all.hasNext(); ) {
            Map.Entry<CharSequence, CharSequence> header = all.next();
            CharSequence name = header.getKey();
            if (trusted.isReserved(name) && !(client.peerIsTrusted() && trusted.isBelieved(name))) {
                unproven.add(name);
            } else if (HeaderNames.isUnusual(name)) {
                HeaderNames.noteUnusual(exchange);
            } else {
                namesHeaders |= ConnectionOptions.mayNameHeaders(name, header.getValue());
            }
        }
        unproven.forEach(headers::remove);
        if (namesHeaders) {
            ConnectionOptions.apply(headers, trusted);
        }
    }
}
