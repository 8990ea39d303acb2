package dev.sluice.filters.request;

import dev.sluice.engine.request.Client;
import dev.sluice.engine.request.HeaderLists;
import dev.sluice.engine.request.RequestPaths;
import dev.sluice.engine.request.TrustedHeaders;
import io.netty.handler.codec.http.HttpHeaders;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;

/** A request from a trusted proxy, with the client's address, and the scheme and port that the client used. */
final class ProxiedRequest extends ServerHttpRequestDecorator {
    private static final Pattern PORT = Pattern.compile("[1-9]\\d{0,4}");
    private static final Pattern STANDARD_PROTO = Pattern.compile("(?i)(?:^|;)\\s*proto=\"?(\\w+)");

    private final Client client;
    private final URI uri;

    ProxiedRequest(ServerHttpRequest request, HttpHeaders headers, Client client) {
        super(request);
        this.client = client;
        this.uri = asRequested(request.getURI(), headers);
    }

    @Override
    public @Nullable InetSocketAddress getRemoteAddress() {
        return client.address().equals(client.peer())
                ? super.getRemoteAddress()
                : new InetSocketAddress(client.address(), 0);
    }

    @Override
    public URI getURI() {
        return uri;
    }

    private static URI asRequested(URI own, HttpHeaders headers) {
        String scheme = switch (proto(headers).toLowerCase(Locale.ROOT)) {
            case "https", "wss" -> "https";
            case "http", "ws" -> "http";
            default -> own.getScheme();
        };
        // A port in Host is the one that the client used, whatever port the proxy listens on.
        String port = own.getPort() < 0 && own.getHost() != null ? last(headers, TrustedHeaders.FORWARDED_PORT) : "";
        boolean addsPort = !port.isEmpty()
                && !port.equals(scheme.equals("https") ? "443" : "80")
                && PORT.matcher(port).matches();
        return addsPort || !scheme.equals(own.getScheme())
                ? RequestPaths.atOrigin(own, scheme, own.getRawAuthority() + (addsPort ? ":" + port : ""))
                : own;
    }

    /** {@code Forwarded} is still there only if it is believed. */
    private static String proto(HttpHeaders headers) {
        String named = last(headers, TrustedHeaders.FORWARDED_PROTO);
        if (!named.isEmpty() || !headers.contains("Forwarded")) {
            return named;
        }
        Matcher standard = STANDARD_PROTO.matcher(last(headers, "Forwarded"));
        return standard.find() ? standard.group(1) : "";
    }

    /** Where a proxy appends, the earlier entries may be the client's. */
    private static String last(HttpHeaders headers, String name) {
        List<String> lines = headers.getAll(name);
        String line = lines.isEmpty() ? "" : HeaderLists.withoutQuotedSeparators(lines.get(lines.size() - 1));
        return line.substring(line.lastIndexOf(',') + 1).strip();
    }
}
