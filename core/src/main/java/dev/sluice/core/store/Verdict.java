package dev.sluice.core.store;

import org.jspecify.annotations.Nullable;

/**
 * One limit's answer to one request.
 *
 * @param waitMicros until the grant; for a refusal, until the request would fit at once
 * @param resetMicros until more quota returns
 * @param grant what was taken, if anything was
 */
public record Verdict(
        Charge charge,
        Outcome outcome,
        long waitMicros,
        long remaining,
        long resetMicros,
        @Nullable Grant grant) {
    public enum Outcome {
        /** Fits, now or within the rule's wait. */
        FITS,
        /** Does not fit now. */
        EXCEEDED,
        /** Will never fit, as under a rate of 0. */
        NEVER,
        /** The store cannot say, and the rule denies in that case. */
        UNAVAILABLE,
        /** Not asked, or let through because the store cannot say. */
        UNCHECKED
    }

    /** A verdict that no counter stands behind. */
    public static Verdict uncounted(Charge charge, Outcome outcome) {
        return new Verdict(charge, outcome, 0, 0, 0, null);
    }

    public boolean isOver() {
        return outcome != Outcome.FITS && outcome != Outcome.UNCHECKED;
    }

    public boolean refuses() {
        return isOver() && charge.rule().isEnforced();
    }

    /** Gives the grant back, and returns the verdict as it stands without it. */
    public Verdict undo() {
        if (grant == null) {
            return this;
        }
        grant.giveBack();
        long restored = waitMicros == 0 ? remaining + charge.rule().cost() : remaining;
        return new Verdict(charge, outcome, waitMicros, restored, resetMicros, null);
    }

    public Verdict withWait(long micros) {
        return new Verdict(charge, outcome, micros, remaining, resetMicros, grant);
    }

    public Verdict withGrant(Grant newGrant) {
        return new Verdict(charge, outcome, waitMicros, remaining, resetMicros, newGrant);
    }

    /** The same answer as it stands some time later. */
    public Verdict after(long micros) {
        return new Verdict(
                charge, outcome, Math.max(0, waitMicros - micros), remaining, Math.max(0, resetMicros - micros), grant);
    }
}
