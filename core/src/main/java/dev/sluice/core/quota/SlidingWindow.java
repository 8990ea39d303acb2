package dev.sluice.core.quota;

import java.util.function.LongUnaryOperator;

/** Never more than the count in any span of one period. Quota returns at most one slice late. */
public record SlidingWindow(Rate rate, int slices) implements RateQuota {
    public static final int DEFAULT_SLICES = 60;
    public static final int MAX_SLICES = 120;

    public SlidingWindow {
        if (slices < 1 || slices > MAX_SLICES) {
            throw new IllegalArgumentException("slices must be from 1 to " + MAX_SLICES);
        }
    }

    public long sliceMicros() {
        return (periodMicros() + slices - 1) / slices;
    }

    @Override
    public Quota scaled(LongUnaryOperator scale) {
        return new SlidingWindow(rate.withCount(scale.applyAsLong(count())), slices);
    }

    @Override
    public String shape() {
        return "sliding-window-" + rate.period();
    }
}
