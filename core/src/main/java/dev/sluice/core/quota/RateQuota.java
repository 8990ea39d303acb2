package dev.sluice.core.quota;

/** A quota that returns as time passes. */
public sealed interface RateQuota extends Quota permits SlidingWindow, FixedWindow, TokenBucket, LeakyBucket, WarmUp {
    Rate rate();

    @Override
    default long count() {
        return rate().count();
    }

    default long periodMicros() {
        return rate().period().micros();
    }
}
