package dev.sluice.core.quota;

import java.util.function.LongUnaryOperator;

/** Paces requests from a third of the rate up to the whole of it over the warm-up, and cools again when idle. */
public record WarmUp(Rate rate, long warmUpMicros) implements RateQuota {
    public WarmUp {
        if (warmUpMicros < 1) {
            throw new IllegalArgumentException("warm-up must be longer than 0");
        }
    }

    @Override
    public long capacity(long cost) {
        return cost;
    }

    @Override
    public Quota scaled(LongUnaryOperator scale) {
        return new WarmUp(rate.withCount(scale.applyAsLong(count())), warmUpMicros);
    }

    @Override
    public String shape() {
        return "warm-up-" + rate.period();
    }
}
