package dev.sluice.filters.upstream;

import dev.sluice.filters.config.Settings;
import dev.sluice.filters.request.Client;
import dev.sluice.filters.request.HeaderNames;
import dev.sluice.filters.request.RequestContext;
import io.netty.handler.codec.http.DefaultHttpHeadersFactory;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.util.AsciiString;
import io.netty.util.NetUtil;
import java.net.URI;
import java.util.List;
import java.util.Set;
import org.springframework.cloud.gateway.filter.headers.HttpHeadersFilter;
import org.springframework.core.Ordered;
import org.springframework.http.support.Netty4HeadersAdapter;
import org.springframework.web.server.ServerWebExchange;

/** Tells the upstream where the request came from, continuing what trusted proxies have said. */
public final class ForwardedHeaders implements HttpHeadersFilter, Ordered {
    private static final AsciiString FOR = AsciiString.cached("X-Forwarded-For");
    private static final AsciiString PROTO = AsciiString.cached("X-Forwarded-Proto");
    private static final AsciiString HOST = AsciiString.cached("X-Forwarded-Host");
    private static final AsciiString PORT = AsciiString.cached("X-Forwarded-Port");
    private static final AsciiString PREFIX = AsciiString.cached("X-Forwarded-Prefix");

    private final boolean proxiesSendFor;

    public ForwardedHeaders(Settings.Clients clients) {
        this.proxiesSendFor = FOR.contentEqualsIgnoreCase(clients.addressHeader());
    }

    @Override
    public int getOrder() {
        return LOWEST_PRECEDENCE;
    }

    @Override
    public org.springframework.http.HttpHeaders filter(
            org.springframework.http.HttpHeaders input, ServerWebExchange exchange) {
        HttpHeaders headers = DefaultHttpHeadersFactory.headersFactory().newHeaders();
        input.forEach(headers::add);
        addTo(headers, exchange);
        return new org.springframework.http.HttpHeaders(new Netty4HeadersAdapter(headers));
    }

    public void addTo(HttpHeaders headers, ServerWebExchange exchange) {
        RequestContext state = RequestContext.of(exchange);
        if (HeaderNames.anyUnusual(exchange)) {
            removeLookAlikes(headers, state.original().getHeaders().headerNames());
        }
        headers.set(FOR, chain(headers, state.client()));
        URI original = state.original().getURI();
        // Behind a proxy that names the scheme, this server's own port would mislead.
        if (!headers.contains(PROTO)) {
            int usualPort = original.getScheme().equals("https") ? 443 : 80;
            headers.add(PROTO, original.getScheme());
            addIfAbsent(headers, PORT, Integer.toString(original.getPort() > 0 ? original.getPort() : usualPort));
        }
        addIfAbsent(headers, HOST, original.getRawAuthority());
        String before = original.getRawPath();
        String after = exchange.getRequest().getURI().getRawPath();
        if (before.length() > after.length() && before.endsWith(after) && !after.isEmpty()) {
            headers.set(PREFIX, headers.get(PREFIX, "") + before.substring(0, before.length() - after.length()));
        }
    }

    /** Some upstreams would merge a client's {@code X_User} with the {@code X-User} that any filter has set. */
    private static void removeLookAlikes(HttpHeaders headers, Set<String> sent) {
        for (String name : List.copyOf(sent)) {
            if (HeaderNames.isUnusual(name) && headers.contains(HeaderNames.usual(name))) {
                headers.remove(name);
            }
        }
    }

    private String chain(HttpHeaders headers, Client client) {
        String peer = NetUtil.toAddressString(client.peer());
        if (client.address().equals(client.peer())) {
            return peer;
        }
        // A proxy that names the client in another header may have passed on an invented X-Forwarded-For.
        List<String> earlier = proxiesSendFor ? headers.getAll(FOR) : List.of();
        return (earlier.isEmpty() ? NetUtil.toAddressString(client.address()) : String.join(", ", earlier)) + ", "
                + peer;
    }

    private static void addIfAbsent(HttpHeaders headers, AsciiString name, String value) {
        if (!headers.contains(name)) {
            headers.add(name, value);
        }
    }
}
