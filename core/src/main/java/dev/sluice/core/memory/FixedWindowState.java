package dev.sluice.core.memory;

import dev.sluice.core.quota.FixedWindow;
import dev.sluice.core.store.RefundReceipt;
import dev.sluice.core.store.Rule;

/** The units used in the latest window charged. While waiters have reserved a later window, earlier ones are full. */
record FixedWindowState(Rule rule, long now, long used, long opens, long ends) implements LimitState {
    /** Five bytes in Redis. It is above every count, so capping a debt here changes no answer. */
    private static final long MAX_USED = (1L << 40) - 1;

    @Override
    public LimitState at(long time, Rule newRule) {
        if (time >= ends) {
            return LimitState.fresh(time, newRule);
        }
        if (time >= now) {
            return new FixedWindowState(newRule, time, used, opens, ends);
        }
        if (opens > now) {
            return new FixedWindowState(newRule, time, used, opens - (now - time), ends - (now - time));
        }
        return new FixedWindowState(newRule, time, used, time, Math.min(ends, latestEnd(time)));
    }

    /** After a step back the count is kept, but for one period at most. */
    private long latestEnd(long time) {
        return Math.max(window().windowEnd(time), time + window().periodMicros());
    }

    @Override
    public long waitFor(long units) {
        return used + units <= window().count() ? Math.max(0, opens - now) : ends - now;
    }

    @Override
    public long remaining() {
        return opens > now ? 0 : Math.max(0, window().count() - used);
    }

    @Override
    public LimitState take(long waitMicros) {
        return now + waitMicros < ends
                ? new FixedWindowState(rule, now, Math.min(used + rule.cost(), MAX_USED), opens, ends)
                : new FixedWindowState(rule, now, rule.cost(), ends, window().windowEnd(ends));
    }

    @Override
    public double mark(long waitMicros) {
        return (double) (now + waitMicros < ends ? ends : window().windowEnd(ends));
    }

    @Override
    public LimitState giveBack(RefundReceipt receipt) {
        return (long) receipt.mark() == ends
                ? new FixedWindowState(rule, now, Math.max(0, used - rule.cost()), opens, ends)
                : this;
    }

    @Override
    public long expiresAt() {
        return ends;
    }

    @Override
    public void forEachUse(Use receiver) {
        if (used > 0) {
            receiver.accept(now, (double) used);
        }
    }

    private FixedWindow window() {
        return (FixedWindow) rule.quota();
    }
}
