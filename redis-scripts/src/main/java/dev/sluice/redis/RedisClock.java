package dev.sluice.redis;

import dev.sluice.core.store.MicroClock;
import org.jspecify.annotations.Nullable;

/** This node's estimate of Redis's time, taken from the replies. The node's own wall clock decides nothing. */
final class RedisClock {
    private final @Nullable MicroClock supplied;
    private volatile long offsetMicros = MicroClock.SYSTEM.nowMicros() - System.nanoTime() / 1000;

    /** A supplied clock replaces Redis's own, which lets tests run timelines. */
    RedisClock(@Nullable MicroClock supplied) {
        this.supplied = supplied;
    }

    /** The time that the script must use, or 0 for Redis's own. */
    long imposedMicros() {
        return supplied == null ? 0 : supplied.nowMicros();
    }

    long estimateMicros() {
        return System.nanoTime() / 1000 + offsetMicros;
    }

    void observe(long redisMicros) {
        offsetMicros = redisMicros - System.nanoTime() / 1000;
    }
}
