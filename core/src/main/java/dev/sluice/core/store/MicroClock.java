package dev.sluice.core.store;

import java.time.Instant;

/** Microseconds since the epoch. */
@FunctionalInterface
public interface MicroClock {
    MicroClock SYSTEM = () -> {
        Instant now = Instant.now();
        return now.getEpochSecond() * 1_000_000 + now.getNano() / 1000;
    };

    long nowMicros();
}
