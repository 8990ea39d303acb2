package dev.sluice.engine.request;

import io.netty.handler.codec.http.HttpHeaders;
import io.netty.util.AsciiString;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Knows which request headers only a proxy may set, and which of them a trusted proxy is believed on. */
public final class TrustedHeaders {
    public static final String FORWARDED_METHOD = "X-Forwarded-Method";
    public static final String FORWARDED_URI = "X-Forwarded-Uri";
    public static final String FORWARDED_HOST = "X-Forwarded-Host";
    public static final String FORWARDED_PROTO = "X-Forwarded-Proto";
    public static final String FORWARDED_PORT = "X-Forwarded-Port";

    /** With the last two, a request could name another path than the one that was limited. */
    private static final String[] ALWAYS_RESERVED = {"Forwarded", "X-Real-IP", "X-Original-URL", "X-Rewrite-URL"};

    private final List<String> configured;
    private volatile String[] believed;

    /** In decision mode, the proxy also says which request it asks about. */
    public TrustedHeaders(ClientSettings clients, @Nullable String userHeader, boolean deciding) {
        this.configured = Stream.of(
                        Stream.of(clients.addressHeader(), FORWARDED_PROTO, FORWARDED_PORT),
                        Stream.ofNullable(userHeader),
                        clients.trustedHeaders().stream(),
                        !deciding ? Stream.<String>empty() : Stream.of(FORWARDED_METHOD, FORWARDED_URI, FORWARDED_HOST))
                .flatMap(names -> names)
                .toList();
        this.believed = configured.toArray(String[]::new);
    }

    /** Sets the headers from which the routes in use read plans. */
    public void setPlanHeaders(Collection<String> names) {
        believed = Stream.concat(configured.stream(), names.stream()).distinct().toArray(String[]::new);
    }

    /** Removes what the client may not say. Returns whether an {@linkplain HeaderNames#isUnusual unusual} name is left. */
    public boolean removeUnproven(HttpHeaders headers, Client client) {
        List<CharSequence> unproven = new ArrayList<>(0);
        boolean anyUnusual = false;
        boolean namesHeaders = false;
        for (Iterator<Map.Entry<CharSequence, CharSequence>> all = headers.iteratorCharSequence(); all.hasNext(); ) {
            Map.Entry<CharSequence, CharSequence> header = all.next();
            CharSequence name = header.getKey();
            if (isReserved(name) && !(client.peerIsTrusted() && isBelieved(name))) {
                unproven.add(name);
            } else {
                anyUnusual |= HeaderNames.isUnusual(name);
                namesHeaders |= ConnectionOptions.mayNameHeaders(name, header.getValue());
            }
        }
        unproven.forEach(headers::remove);
        if (namesHeaders) {
            ConnectionOptions.apply(headers, this);
        }
        return anyUnusual;
    }

    /** Whether upstreams or limits take this header, however it is spelt, for the word of a proxy. */
    private boolean isReserved(CharSequence name) {
        return HeaderNames.startsLike(name, "X-Forwarded-")
                || isAmong(name, believed)
                || isAmong(name, ALWAYS_RESERVED);
    }

    /** Only in its own spelling, since a proxy that overwrites it passes on a client's look-alike. */
    boolean isBelieved(CharSequence name) {
        for (String each : believed) {
            if (AsciiString.contentEqualsIgnoreCase(name, each)) {
                return true;
            }
        }
        return false;
    }

    private static boolean isAmong(CharSequence name, String[] names) {
        for (String each : names) {
            if (HeaderNames.alike(name, each)) {
                return true;
            }
        }
        return false;
    }
}
