package dev.sluice.core.quota;

import java.util.function.LongUnaryOperator;

/** At most {@code count} held at once. A node that stops renewing loses its slots after one lease. */
public record Slots(long count, long leaseMicros) implements Quota {
    public static final long DEFAULT_LEASE_MICROS = 10 * Period.SECOND_MICROS;

    public Slots {
        if (leaseMicros < Period.SECOND_MICROS) {
            throw new IllegalArgumentException("the lease must be at least 1s");
        }
    }

    @Override
    public Quota scaled(LongUnaryOperator scale) {
        return new Slots(scale.applyAsLong(count), leaseMicros);
    }

    @Override
    public String shape() {
        return "concurrency";
    }
}
