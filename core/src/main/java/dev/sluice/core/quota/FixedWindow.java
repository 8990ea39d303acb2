package dev.sluice.core.quota;

import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;
import java.util.function.LongUnaryOperator;

/** At most the count in each clock-aligned period. Days, weeks and months follow the calendar in the zone. */
public record FixedWindow(Rate rate, ZoneId zone) implements RateQuota {
    private static final LocalDate FIRST_MONDAY = LocalDate.of(1970, 1, 5);

    public FixedWindow {
        zone = zone.normalized();
    }

    /** The end of the window that holds the given time, in microseconds since the epoch. */
    public long windowEnd(long micros) {
        return boundary(micros, 1);
    }

    /** The start of the window that comes {@code offset} windows after the one that holds the given time. */
    public long boundary(long micros, int offset) {
        Period period = rate.period();
        if (!period.isWholeDays()) {
            return (micros / period.micros() + offset) * period.micros();
        }
        LocalDate today = LocalDate.ofInstant(Instant.ofEpochSecond(micros / Period.SECOND_MICROS), zone);
        boolean monthly = period.months() > 0;
        ChronoUnit unit = monthly ? ChronoUnit.MONTHS : ChronoUnit.DAYS;
        long length = monthly ? period.months() : period.micros() / Period.DAY_MICROS;
        LocalDate origin = monthly ? LocalDate.EPOCH : FIRST_MONDAY;
        long window = Math.floorDiv(unit.between(origin, today), length) + offset;
        return origin.plus(window * length, unit).atStartOfDay(zone).toEpochSecond() * Period.SECOND_MICROS;
    }

    @Override
    public Quota scaled(LongUnaryOperator scale) {
        return new FixedWindow(rate.withCount(scale.applyAsLong(count())), zone);
    }

    @Override
    public String shape() {
        return "fixed-window-" + rate.period() + "-" + zone.getId();
    }
}
