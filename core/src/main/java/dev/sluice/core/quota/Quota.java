package dev.sluice.core.quota;

import java.util.function.LongUnaryOperator;

/** An algorithm with its numbers. */
public sealed interface Quota permits RateQuota, Slots {
    /** The units in a period, or the slots. */
    long count();

    /** The most units that can be granted at one instant to requests of this cost. */
    default long capacity(long cost) {
        return count();
    }

    /** The same quota with its count and its burst changed by the function. */
    Quota scaled(LongUnaryOperator scale);

    /** What a stored state depends on: quotas of one shape can continue each other's counters. */
    String shape();
}
