package dev.sluice.core.store;

import dev.sluice.core.quota.Quota;
import dev.sluice.core.quota.Rate;
import dev.sluice.core.quota.Slots;

/** What one request asks of a quota, and how long it will wait for it. */
public record Rule(Quota quota, long cost, long maxWaitMicros, Mode mode, OnStoreFailure onStoreFailure) {
    public enum Mode {
        /** Refuses the request when it does not fit. */
        ENFORCE,
        /** Counts a request that fits and reports one that does not, but never refuses or delays it. */
        SHADOW,
        /** Takes the cost whether or not it fits. */
        DEBT,
        /** Reports the counter, and takes nothing. */
        PEEK,
        /** Starts the counter afresh, and takes nothing. */
        RESET
    }

    public Rule {
        if (cost < 1 || cost > Rate.MAX_COUNT || maxWaitMicros < 0) {
            throw new IllegalArgumentException(
                    "a rule needs a cost from 1 to " + Rate.MAX_COUNT + " and no negative wait");
        }
    }

    /** One unit, now or not at all. */
    public static Rule of(Quota quota) {
        return new Rule(quota, 1, 0, Mode.ENFORCE, OnStoreFailure.LOCAL);
    }

    public long capacity() {
        return quota.capacity(cost);
    }

    public boolean refusesAll() {
        return quota.count() == 0 || (mode != Mode.DEBT && cost > capacity());
    }

    public boolean isEnforced() {
        return mode == Mode.ENFORCE;
    }

    /** Whether a cost that fits is taken. */
    public boolean takes() {
        return mode != Mode.PEEK && mode != Mode.RESET;
    }

    public boolean takesSlot() {
        return quota instanceof Slots;
    }

    public boolean mayWait() {
        return isEnforced() && maxWaitMicros > 0;
    }

    public Rule withQuota(Quota newQuota) {
        return new Rule(newQuota, cost, maxWaitMicros, mode, onStoreFailure);
    }

    public Rule withCost(long newCost) {
        return new Rule(quota, newCost, maxWaitMicros, mode, onStoreFailure);
    }

    public Rule withMaxWait(long micros) {
        return new Rule(quota, cost, micros, mode, onStoreFailure);
    }

    public Rule withMode(Mode newMode) {
        return new Rule(quota, cost, maxWaitMicros, newMode, onStoreFailure);
    }
}
