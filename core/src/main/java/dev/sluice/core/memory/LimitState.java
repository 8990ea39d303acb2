package dev.sluice.core.memory;

import dev.sluice.core.quota.FixedWindow;
import dev.sluice.core.quota.Quota;
import dev.sluice.core.quota.SlidingWindow;
import dev.sluice.core.quota.Slots;
import dev.sluice.core.quota.WarmUp;
import dev.sluice.core.store.RefundReceipt;
import dev.sluice.core.store.Rule;

/** One counter's state at one instant, read under one rule. Immutable, so that a refused request changes nothing. */
interface LimitState {
    /** Waits and lifetimes stop at about a century, which keeps times exact in Lua's doubles. */
    long HORIZON_MICROS = 3_000_000_000_000_000L;

    static LimitState fresh(long now, Rule rule) {
        Quota quota = rule.quota();
        if (quota instanceof SlidingWindow) {
            return new SlidingWindowState(rule, now, 0, new long[0]);
        }
        if (quota instanceof FixedWindow window) {
            return new FixedWindowState(rule, now, 0, now, window.windowEnd(now));
        }
        if (quota instanceof WarmUp warmUp) {
            return new WarmUpState(rule, now, 0, (double) warmUp.warmUpMicros());
        }
        return quota instanceof Slots ? new SlotsState(rule, now, 0) : new BucketState(rule, now, 0);
    }

    static long wholeMicros(double micros) {
        return (long) Math.min(Math.max(0, Math.ceil(micros)), (double) HORIZON_MICROS);
    }

    Rule rule();

    long now();

    /** This state at another time. An earlier time means that the clock stepped back, which returns no quota. */
    LimitState at(long time, Rule newRule);

    /** Microseconds until this many units fit. */
    long waitFor(long units);

    long remaining();

    /** The state once the rule's cost has been granted after the given wait. */
    LimitState take(long waitMicros);

    /** What {@link #giveBack} must know of this state, noted just before {@link #take}. */
    double mark(long waitMicros);

    LimitState giveBack(RefundReceipt receipt);

    /** From this time on the state equals a fresh one. */
    long expiresAt();

    /** Reports the units that count at present, oldest first. A meter that only paces or holds slots has none. */
    default void forEachUse(Use receiver) {}

    /** About how much of the heap its key takes. */
    default int bytes() {
        return KeyBudget.KEY_BYTES;
    }

    /** A state that takes less memory if it can, and never grants sooner. */
    default LimitState compacted() {
        return this;
    }

    interface Use {
        void accept(long atMicros, double units);
    }
}
