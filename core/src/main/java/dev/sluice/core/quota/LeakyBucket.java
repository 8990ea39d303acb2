package dev.sluice.core.quota;

import java.util.function.LongUnaryOperator;

/** Requests leave evenly spaced: a bucket that holds exactly one request. */
public record LeakyBucket(Rate rate) implements RateQuota {
    @Override
    public long capacity(long cost) {
        return cost;
    }

    @Override
    public Quota scaled(LongUnaryOperator scale) {
        return new LeakyBucket(rate.withCount(scale.applyAsLong(count())));
    }

    @Override
    public String shape() {
        return "leaky-bucket-" + rate.period();
    }
}
