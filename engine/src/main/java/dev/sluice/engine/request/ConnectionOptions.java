package dev.sluice.engine.request;

import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.util.AsciiString;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * Removes the headers that a request's {@code Connection} header names, and then the names. Done before any filter
 * runs, this lets a client remove only its own headers.
 */
final class ConnectionOptions {
    /** These are about the connection itself, and the server acts on them. */
    private static final Set<String> OPTIONS = Set.of("close", "keep-alive", "upgrade");

    /** Without these a request would be routed, framed or repeated in another way. */
    private static final Set<String> ALWAYS_KEPT =
            Set.of("connection", "host", "content-length", "transfer-encoding", "idempotency-key");

    private ConnectionOptions() {}

    /** Whether this header line could name another header. */
    static boolean mayNameHeaders(CharSequence name, CharSequence value) {
        return HttpHeaderNames.CONNECTION.contentEqualsIgnoreCase(name)
                && !AsciiString.contentEqualsIgnoreCase(HttpHeaderValues.KEEP_ALIVE, value);
    }

    /** Keeps what a trusted proxy has set, since some proxies pass on the client's {@code Connection}. */
    static void apply(HttpHeaders headers, TrustedHeaders trusted) {

        List<String> options = new ArrayList<>(2);
        for (String name : HeaderLists.names(headers.getAll(HttpHeaderNames.CONNECTION))) {
            if (OPTIONS.contains(name)) {
                options.add(name);
            } else if (!ALWAYS_KEPT.contains(name) && !trusted.isBelieved(name)) {
                headers.remove(name);
            }
        }
        if (options.isEmpty()) {
            headers.remove(HttpHeaderNames.CONNECTION);
        } else {
            headers.set(HttpHeaderNames.CONNECTION, String.join(", ", options));
        }
    }
}
