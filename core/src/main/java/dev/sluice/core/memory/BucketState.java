package dev.sluice.core.memory;

import dev.sluice.core.quota.RateQuota;
import dev.sluice.core.store.RefundReceipt;
import dev.sluice.core.store.Rule;

/**
 * Token and leaky buckets. The level is what has been used and has not yet drained. One unit raises it by the period
 * in microseconds, and each microsecond lowers it by the count, so both are whole numbers and nothing is rounded. A
 * level above the brim stands for reservations or debt.
 */
record BucketState(Rule rule, long now, double level) implements LimitState {
    @Override
    public LimitState at(long time, Rule newRule) {
        double drained = (double) Math.max(0, time - now) * newRule.quota().count();
        return new BucketState(newRule, time, Math.max(0, level - drained));
    }

    @Override
    public long waitFor(long units) {
        return LimitState.wholeMicros((level + units * unit() - brim()) / count());
    }

    @Override
    public long remaining() {
        return (long) Math.max(0, Math.floor((brim() - level) / unit()));
    }

    @Override
    public LimitState take(long waitMicros) {
        return new BucketState(rule, now, level + price());
    }

    @Override
    public double mark(long waitMicros) {
        return level + price();
    }

    @Override
    public LimitState giveBack(RefundReceipt receipt) {
        double refund = 0;
        if (receipt.grantedAtMicros() > now) {
            // Later reservations were timed behind this one, so only the last can be withdrawn.
            double levelIfLast = receipt.mark() - (now - receipt.chargedAtMicros()) * count();
            refund = level < levelIfLast + unit() / 2 ? price() : 0;
        } else if (level <= brim()) {
            // Whatever has drained since the grant may have been this very charge. Grants are rounded up to the
            // microsecond, so a reserved one may have begun to drain up to a microsecond earlier.
            long drainedMicros = now - receipt.grantedAtMicros() + Math.min(1, receipt.waitMicros());
            refund = Math.max(0, price() - drainedMicros * count());
        }
        return new BucketState(rule, now, Math.max(0, level - refund));
    }

    @Override
    public long expiresAt() {
        return now + LimitState.wholeMicros(level / count());
    }

    @Override
    public void forEachUse(Use receiver) {
        if (level > 0) {
            receiver.accept(now, level / unit());
        }
    }

    private double unit() {
        return (double) ((RateQuota) rule.quota()).periodMicros();
    }

    private double count() {
        return (double) rule.quota().count();
    }

    private double price() {
        return rule.cost() * unit();
    }

    private double brim() {
        return rule.capacity() * unit();
    }
}
