package dev.sluice.redis;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * How many replicas must acknowledge a write: all of them, since any may be promoted. A replica that leaves may just
 * have been promoted, and the old primary will then discard what it takes meanwhile. So a higher count is believed at
 * once, and a lower one only when no failover can be the cause.
 */
final class ReplicaCount {
    /** Sentinel demotes an old primary in about 10 s, and by default a cluster stops one that is cut off in 15. */
    static final long FAILOVER_NANOS = SECONDS.toNanos(15);

    private @Nullable String history;
    private int required;
    private long completeAtNanos;

    /**
     * Empty if nothing can be said of this primary yet.
     *
     * @param settled whether the Sentinels vouch for the primary, asked after the info was read; null without Sentinel
     */
    OptionalInt update(PrimaryInfo info, @Nullable Boolean settled, long nowNanos) {
        boolean known = info.history().equals(history);
        boolean noFailover = settled != null ? settled : !known || nowNanos - completeAtNanos >= FAILOVER_NANOS;
        if (noFailover || isComplete(info)) {
            history = info.history();
            required = info.workingReplicas();
            completeAtNanos = nowNanos;
        } else if (!known) {
            return OptionalInt.empty();
        }
        return OptionalInt.of(required);
    }

    /** Whether this is the primary last seen, with no replica missing. */
    boolean isComplete(PrimaryInfo info) {
        return info.history().equals(history) && info.workingReplicas() >= required;
    }
}
