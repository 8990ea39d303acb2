package dev.sluice.filters.config;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * How long a client may take to send its headers, leave a body stalled, or leave a connection idle; and how much it
 * may open and send.
 *
 * @param maxConnections null for as many as the node's memory and descriptors allow
 */
public record ConnectionSettings(
        Duration headers,
        Duration stalledBody,
        Duration idle,
        @Nullable Integer maxConnections,
        int maxHeaders) {
    static ConnectionSettings read(Args args) {
        return new ConnectionSettings(
                args.get("client.header-timeout", ConnectionSettings::clientTimeout)
                        .orElse(Duration.ofSeconds(20)),
                args.get("client.stall-timeout", ConnectionSettings::clientTimeout)
                        .orElse(Duration.ofSeconds(60)),
                args.get("client.idle-timeout", ConnectionSettings::clientTimeout)
                        .orElse(Duration.ofSeconds(75)),
                args.get("client.max-connections", ValueParsers.integer(1, 10_000_000))
                        .orElse(null),
                args.get("client.max-headers", ValueParsers.integer(10, 10_000)).orElse(200));
    }

    /** Needs a unit: other servers read a bare number here as seconds, and Spring as milliseconds. */
    private static Duration clientTimeout(String text) {
        return ValueParsers.timeout(ValueParsers.duration(text).toString());
    }
}
