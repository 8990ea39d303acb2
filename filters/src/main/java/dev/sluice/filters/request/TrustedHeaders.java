package dev.sluice.filters.request;

import dev.sluice.filters.config.Settings;
import io.netty.util.AsciiString;
import java.util.Collection;
import java.util.List;
import java.util.stream.Stream;

/** Knows which request headers only a proxy may set, and which of them a trusted proxy is believed on. */
public final class TrustedHeaders {
    public static final String FORWARDED_METHOD = "X-Forwarded-Method";
    public static final String FORWARDED_URI = "X-Forwarded-Uri";
    public static final String FORWARDED_HOST = "X-Forwarded-Host";
    static final String FORWARDED_PROTO = "X-Forwarded-Proto";
    static final String FORWARDED_PORT = "X-Forwarded-Port";

    /** With the last two, a request could name another path than the one that was limited. */
    private static final String[] ALWAYS_RESERVED = {"Forwarded", "X-Real-IP", "X-Original-URL", "X-Rewrite-URL"};

    private final List<String> configured;
    private volatile String[] believed;

    public TrustedHeaders(Settings settings) {
        this.configured = Stream.of(
                        Stream.of(settings.clients().addressHeader(), FORWARDED_PROTO, FORWARDED_PORT),
                        Stream.ofNullable(settings.users().header()),
                        settings.clients().trustedHeaders().stream(),
                        settings.decide() == null
                                ? Stream.<String>empty()
                                : Stream.of(FORWARDED_METHOD, FORWARDED_URI, FORWARDED_HOST))
                .flatMap(names -> names)
                .toList();
        this.believed = configured.toArray(String[]::new);
    }

    /** Sets the headers from which the routes in use read plans. */
    public void setPlanHeaders(Collection<String> names) {
        believed = Stream.concat(configured.stream(), names.stream()).distinct().toArray(String[]::new);
    }

    /** Whether upstreams or limits take this header, however it is spelt, for the word of a proxy. */
    boolean isReserved(CharSequence name) {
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
