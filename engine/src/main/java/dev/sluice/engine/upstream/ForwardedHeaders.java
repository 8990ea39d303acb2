package dev.sluice.engine.upstream;

import dev.sluice.engine.RequestContext;
import dev.sluice.engine.request.Client;
import dev.sluice.engine.request.ClientSettings;
import dev.sluice.engine.request.HeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.util.AsciiString;
import io.netty.util.NetUtil;
import java.net.URI;
import java.util.List;
import java.util.Set;

/** Tells the upstream where the request came from, continuing what trusted proxies have said. */
public final class ForwardedHeaders {
    private static final AsciiString FOR = AsciiString.cached("X-Forwarded-For");
    private static final AsciiString PROTO = AsciiString.cached("X-Forwarded-Proto");
    private static final AsciiString HOST = AsciiString.cached("X-Forwarded-Host");
    private static final AsciiString PORT = AsciiString.cached("X-Forwarded-Port");
    private static final AsciiString PREFIX = AsciiString.cached("X-Forwarded-Prefix");

    private final boolean proxiesSendFor;

    public ForwardedHeaders(ClientSettings clients) {
        this.proxiesSendFor = FOR.contentEqualsIgnoreCase(clients.addressHeader());
    }

    /** {@code after} is the raw path as filters have left it. */
    public void addTo(HttpHeaders headers, RequestContext context, String after) {
        if (context.hasUnusualHeaderName()) {
            removeLookAlikes(headers, context.original().headerNames());
        }
        LoopDetection.markPass(headers);
        headers.set(FOR, chain(headers, context.client()));
        URI original = context.original().uri();
        // Behind a proxy that names the scheme, this server's own port would mislead.
        if (!headers.contains(PROTO)) {
            int usualPort = original.getScheme().equals("https") ? 443 : 80;
            headers.add(PROTO, original.getScheme());
            addIfAbsent(headers, PORT, Integer.toString(original.getPort() > 0 ? original.getPort() : usualPort));
        }
        addIfAbsent(headers, HOST, original.getRawAuthority());
        String before = original.getRawPath();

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
