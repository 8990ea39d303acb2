package dev.sluice.core.quota;

import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The time in a rate: a fixed length, or whole calendar months.
 *
 * @param micros the length; for months, the longest that they can be
 * @param months the calendar months, or 0 for a fixed length
 */
public record Period(long micros, int months) {
    public static final long SECOND_MICROS = 1_000_000;
    public static final long DAY_MICROS = 86_400 * SECOND_MICROS;
    private static final long WEEK_MICROS = 7 * DAY_MICROS;

    private static final long LONG_MONTH_MICROS = 31 * DAY_MICROS;
    private static final Pattern TEXT = Pattern.compile("(\\d{1,9})?\\s*([a-z]+)");

    /** Longest first. The first spelling is the one that Sluice prints. */
    private static final List<Unit> UNITS = List.of(
            new Unit(WEEK_MICROS, List.of("week", "w", "wk", "weeks")),
            new Unit(DAY_MICROS, List.of("day", "d", "days")),
            new Unit(3600 * SECOND_MICROS, List.of("h", "hr", "hrs", "hour", "hours")),
            new Unit(60 * SECOND_MICROS, List.of("min", "m", "mins", "minute", "minutes")),
            new Unit(SECOND_MICROS, List.of("s", "sec", "secs", "second", "seconds")),
            new Unit(1000, List.of("ms", "millis", "millisecond", "milliseconds")));

    private record Unit(long micros, List<String> spellings) {}

    public Period {
        if (micros < 1000 || micros % 1000 != 0 || micros > 12 * LONG_MONTH_MICROS) {
            throw new IllegalArgumentException("the period must be whole milliseconds, from 1 ms to 12 months");
        }
    }

    /** Reads {@code s}, {@code 10s}, {@code 5 minutes} and the like, in any case. */
    public static Period parse(String text) {
        Matcher parts = TEXT.matcher(text.strip().toLowerCase(Locale.ROOT));
        if (parts.matches()) {
            int amount = parts.group(1) == null ? 1 : Integer.parseInt(parts.group(1));
            if (List.of("month", "months", "mo").contains(parts.group(2))) {
                return new Period(times(amount, LONG_MONTH_MICROS), amount);
            }
            for (Unit unit : UNITS) {
                if (unit.spellings().contains(parts.group(2))) {
                    return new Period(times(amount, unit.micros()), 0);
                }
            }
        }
        throw new IllegalArgumentException("'" + text + "' is not a period; use ms, s, min, h, day, week or month");
    }

    private static long times(int amount, long unitMicros) {
        // The cast saturates, so the constructor's range check also catches an overflow.
        return (long) ((double) amount * unitMicros);
    }

    /** Whether a fixed window of this period follows a time zone's calendar. */
    public boolean isWholeDays() {
        return micros % DAY_MICROS == 0;
    }

    public boolean isWholeSeconds() {
        return months == 0 && micros % SECOND_MICROS == 0;
    }

    /** One spelling for equal periods. It is part of a counter's identity, so it must never change. */
    @Override
    public String toString() {
        if (months > 0) {
            return months + "month";
        }
        Unit unit =
                UNITS.stream().filter(u -> micros % u.micros() == 0).findFirst().orElseThrow();
        return micros / unit.micros() + unit.spellings().get(0);
    }
}
