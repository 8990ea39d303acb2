package dev.sluice.core.memory;

import dev.sluice.core.quota.WarmUp;
import dev.sluice.core.store.RefundReceipt;
import dev.sluice.core.store.Rule;

/**
 * Guava's SmoothWarmingUp curve with a cold factor of 3, measured in time so that it survives a change of count.
 *
 * <p>{@code cold} runs from 0 to the warm-up W. Idle time raises it, and each request lowers it by its interval at
 * the full rate. A request leaves as soon as the meter is free, then keeps it busy for that interval plus a
 * surcharge: the fall in {@code 2 (cold - W/2)² / W}, which counts only above W/2.
 */
record WarmUpState(Rule rule, long now, double busy, double cold) implements LimitState {
    @Override
    public LimitState at(long time, Rule newRule) {
        return settled(newRule, time, busy - (double) Math.max(0, time - now), cold);
    }

    /** A negative busy time is idle time, which cools. */
    private static LimitState settled(Rule rule, long time, double busy, double cold) {
        double warmUp = (double) ((WarmUp) rule.quota()).warmUpMicros();
        return new WarmUpState(rule, time, Math.max(0, busy), Math.min(warmUp, cold + Math.max(0, -busy)));
    }

    @Override
    public long waitFor(long units) {
        return LimitState.wholeMicros(busy);
    }

    @Override
    public long remaining() {
        return busy > 0 ? 0 : rule.cost();
    }

    @Override
    public LimitState take(long waitMicros) {
        return new WarmUpState(rule, now, busy + price(cold), Math.max(0, cold - interval()));
    }

    @Override
    public double mark(long waitMicros) {
        return cold;
    }

    @Override
    public LimitState giveBack(RefundReceipt receipt) {
        double busyWithout = busy - price(receipt.mark());
        // Later reservations were timed behind this one, so only the last can be withdrawn.
        boolean last = busy > 0 && busyWithout < (double) (receipt.grantedAtMicros() - now) + interval() / 2;
        return last ? settled(rule, now, busyWithout, receipt.mark()) : this;
    }

    @Override
    public long expiresAt() {
        return now + LimitState.wholeMicros(busy + (warmUp() - cold));
    }

    private double price(double coldBefore) {
        return interval() + (surcharge(coldBefore) - surcharge(coldBefore - interval()));
    }

    private double surcharge(double coldness) {
        double above = Math.max(0, coldness - warmUp() / 2);
        return 2 * above * above / warmUp();
    }

    private double interval() {
        WarmUp quota = (WarmUp) rule.quota();
        return (double) rule.cost() * (double) quota.periodMicros() / (double) quota.count();
    }

    private double warmUp() {
        return (double) ((WarmUp) rule.quota()).warmUpMicros();
    }
}
