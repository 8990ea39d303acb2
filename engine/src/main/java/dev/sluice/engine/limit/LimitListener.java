package dev.sluice.engine.limit;

import dev.sluice.core.store.Verdict;
import dev.sluice.engine.key.Key;
import dev.sluice.engine.key.KeyExpression;

/** Is told what one limit decides. It is called on event loops, so it must be quick. */
public interface LimitListener {
    LimitListener NONE = new LimitListener() {};

    enum Result {
        ADMITTED,
        /** Admitted after a wait. */
        QUEUED,
        REFUSED,
        /** Would have been refused, but the limit is a shadow. */
        SHADOW_REFUSED,
        /** Refused because the store could not decide. */
        UNAVAILABLE;

        public static Result of(Verdict verdict) {
            if (!verdict.isOver()) {
                return verdict.waitMicros() > 0 && verdict.charge().rule().isEnforced() ? QUEUED : ADMITTED;
            }
            if (!verdict.refuses()) {
                return SHADOW_REFUSED;
            }
            return verdict.outcome() == Verdict.Outcome.UNAVAILABLE ? UNAVAILABLE : REFUSED;
        }
    }

    @FunctionalInterface
    interface Source {
        LimitListener watch(String routeId, String limitName, KeyExpression key);
    }

    default void decided(Key key, Result result, long waitMicros) {}

    /** The slots held on this node have changed by this many. */
    default void slotsChanged(int change) {}
}
