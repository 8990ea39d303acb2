package dev.sluice.app.forward;

import static java.util.concurrent.TimeUnit.MINUTES;

import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Whether an origin has lately sent bytes after the end of a response. All event loops share it. */
final class SurplusHistory {
    private static final Logger LOG = LoggerFactory.getLogger(SurplusHistory.class);
    private static final long MEMORY_NANOS = MINUTES.toNanos(1);

    private final String authority;
    // On the clock that all event loops share, which starts at 0.
    private volatile long suspectUntilNanos;
    private volatile long needlessBodiesUntilNanos;

    SurplusHistory(Origin origin) {
        this.authority = origin.authority();
    }

    void noteSurplus(long nowNanos) {
        if (!isSuspect(nowNanos)) {
            LOG.warn(
                    "The upstream {} sent bytes after the end of a response. While it does so, each connection to it"
                            + " must be silent for a second before it is used again",
                    authority);
        }
        suspectUntilNanos = nowNanos + MEMORY_NANOS;
    }

    /** A body after HEAD, 204 or 304 says nothing against the origin's other responses. */
    void noteNeedlessBody(long nowNanos) {
        needlessBodiesUntilNanos = nowNanos + MEMORY_NANOS;
    }

    boolean isClean(long nowNanos) {
        return !isSuspect(nowNanos) && nowNanos - needlessBodiesUntilNanos >= 0;
    }

    boolean isSuspect(long nowNanos) {
        return nowNanos - suspectUntilNanos < 0;
    }
}
