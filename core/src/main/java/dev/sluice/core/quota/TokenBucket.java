package dev.sluice.core.quota;

import java.util.function.LongUnaryOperator;

/** At most {@code burst + rate × t} in any span t. Refills continuously. */
public record TokenBucket(Rate rate, long burst) implements RateQuota {
    public TokenBucket {
        if (burst < 0 || burst > Rate.MAX_COUNT) {
            throw new IllegalArgumentException("burst must be from 0 to " + Rate.MAX_COUNT);
        }
    }

    @Override
    public long capacity(long cost) {
        return burst;
    }

    @Override
    public Quota scaled(LongUnaryOperator scale) {
        return new TokenBucket(rate.withCount(scale.applyAsLong(count())), scale.applyAsLong(burst));
    }

    @Override
    public String shape() {
        return "token-bucket-" + rate.period();
    }
}
