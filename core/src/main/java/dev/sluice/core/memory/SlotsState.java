package dev.sluice.core.memory;

import dev.sluice.core.quota.Slots;
import dev.sluice.core.store.RefundReceipt;
import dev.sluice.core.store.Rule;

/** The slots held. They end with this process, so they need no lease. */
record SlotsState(Rule rule, long now, long held) implements LimitState {
    @Override
    public LimitState at(long time, Rule newRule) {
        return new SlotsState(newRule, time, held);
    }

    /** Nobody knows when a slot will come free; a lease is how long a waiter may go without asking again. */
    @Override
    public long waitFor(long units) {
        return held + units <= rule.quota().count() ? 0 : ((Slots) rule.quota()).leaseMicros();
    }

    @Override
    public long remaining() {
        return Math.max(0, rule.quota().count() - held);
    }

    @Override
    public LimitState take(long waitMicros) {
        return new SlotsState(rule, now, held + 1);
    }

    @Override
    public double mark(long waitMicros) {
        return 0;
    }

    @Override
    public LimitState giveBack(RefundReceipt receipt) {
        return new SlotsState(rule, now, held - 1);
    }

    @Override
    public long expiresAt() {
        return held > 0 ? now + HORIZON_MICROS : now;
    }
}
