package dev.sluice.app.forward;

import static java.util.concurrent.TimeUnit.MINUTES;

import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Whether an origin has lately sent bytes after the end of a response. All event loops share it. */
final class SurplusHistory {
    private static final Logger LOG = LoggerFactory.getLogger(SurplusHistory.class);
    private static final long MEMORY_NANOS = MINUTES.toNanos(1);

    private final String authority;
    private volatile long suspectUntilNanos = System.nanoTime();
    private volatile long needlessBodiesUntilNanos = suspectUntilNanos;

    SurplusHistory(Origin origin) {
        this.authority = origin.authority();
    }

    void noteSurplus() {
        long now = System.nanoTime();
        if (!isSuspect(now)) {
            LOG.warn(
                    "The upstream {} sent bytes after the end of a response. While it does so, each connection to it"
                            + " must be silent for a second before it is used again",
                    authority);
        }
        suspectUntilNanos = now + MEMORY_NANOS;
    }

    /** A body after HEAD, 204 or 304 says nothing against the origin's other responses. */
    void noteNeedlessBody() {
        needlessBodiesUntilNanos = System.nanoTime() + MEMORY_NANOS;
    }

    boolean isClean(long nowNanos) {
        return !isSuspect(nowNanos) && nowNanos - needlessBodiesUntilNanos >= 0;
    }

    boolean isSuspect(long nowNanos) {
        return nowNanos - suspectUntilNanos < 0;
    }
}
