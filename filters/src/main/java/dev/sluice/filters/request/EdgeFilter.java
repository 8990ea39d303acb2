package dev.sluice.filters.request;

import dev.sluice.filters.config.Settings;
import io.netty.channel.Channel;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.util.AsciiString;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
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
    private static final String X_FORWARDED = "x-forwarded-";

    private final ClientFinder clients;
    private final List<String> proxyHeaders;

    public EdgeFilter(Settings settings) {
        this.clients = new ClientFinder(settings.clients());
        this.proxyHeaders = Stream.of(
                        "Forwarded",
                        "X-Real-IP",
                        settings.clients().addressHeader(),
                        settings.users().header())
                .filter(Objects::nonNull)
                .toList();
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
        if (!client.peerIsTrusted()) {
            removeProxyHeaders(request.requestHeaders());
        }
        ServerWebExchange exchange = withNormalPath(arrived);
        RequestState state = RequestState.begin(exchange, client, channel.eventLoop());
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

    private void removeProxyHeaders(HttpHeaders headers) {
        List<CharSequence> claimed = new ArrayList<>(0);
        headers.iteratorCharSequence().forEachRemaining(header -> {
            if (isProxyHeader(header.getKey())) {
                claimed.add(header.getKey());
            }
        });
        claimed.forEach(headers::remove);
    }

    private boolean isProxyHeader(CharSequence name) {
        if (startsLike(name, X_FORWARDED)) {
            return true;
        }
        for (String proxyHeader : proxyHeaders) {
            if (name.length() == proxyHeader.length() && startsLike(name, proxyHeader)) {
                return true;
            }
        }
        return false;
    }

    /** Takes an underscore for a dash, as CGI-style servers do. */
    private static boolean startsLike(CharSequence name, String prefix) {
        if (name.length() < prefix.length()) {
            return false;
        }
        for (int i = 0; i < prefix.length(); i++) {
            if (fold(name.charAt(i)) != fold(prefix.charAt(i))) {
                return false;
            }
        }
        return true;
    }

    private static char fold(char c) {
        return c == '_' ? '-' : AsciiString.toLowerCase(c);
    }
}
