package dev.sluice.filters.config;

import java.time.Duration;

/** How long a client may take to send its headers, leave a body stalled, or leave a connection idle. */
public record ConnectionSettings(Duration headers, Duration stalledBody, Duration idle) {
    static ConnectionSettings read(Args args) {
        return new ConnectionSettings(
                args.get("client.header-timeout", ConnectionSettings::clientTimeout)
                        .orElse(Duration.ofSeconds(20)),
                args.get("client.stall-timeout", ConnectionSettings::clientTimeout)
                        .orElse(Duration.ofSeconds(60)),
                args.get("client.idle-timeout", ConnectionSettings::clientTimeout)
                        .orElse(Duration.ofSeconds(75)));
    }

    /** Needs a unit: other servers read a bare number here as seconds, and Spring as milliseconds. */
    private static Duration clientTimeout(String text) {
        return Values.timeout(Values.duration(text).toString());
    }
}
