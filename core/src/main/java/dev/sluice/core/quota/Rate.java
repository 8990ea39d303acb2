package dev.sluice.core.quota;

import static java.util.Objects.requireNonNullElse;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A count of units in a period. A count of 0 refuses everything. */
public record Rate(long count, Period period) {
    /** Keeps every sum exact in Lua's doubles, and a window's count within five bytes. */
    public static final long MAX_COUNT = 1_000_000_000_000L;

    private static final Pattern TEXT = Pattern.compile(
            "(\\d{1,18})\\s*(?:r|reqs?|requests?)?\\s*(?:(?:/|per\\s)(.+)|(?<=r)p([smhd]))", Pattern.CASE_INSENSITIVE);

    public Rate {
        if (count < 0 || count > MAX_COUNT) {
            throw new IllegalArgumentException("the count must be from 0 to " + MAX_COUNT);
        }
    }

    /** Reads {@code 10/s}, {@code 5/10s}, {@code 10r/s}, {@code 10rps} or {@code 100 per minute}, in any case. */
    public static Rate parse(String text) {
        Matcher parts = TEXT.matcher(text.strip());
        if (!parts.matches()) {
            throw new IllegalArgumentException(
                    "'" + text + "' is not a rate; write a whole count and a period, such as 10/s, 100/min or 5/10s");
        }
        return new Rate(
                Long.parseLong(parts.group(1)), Period.parse(requireNonNullElse(parts.group(2), parts.group(3))));
    }

    /** Returns the other rate, which must be in this one's period so that both can continue one counter. */
    public Rate samePeriod(Rate other) {
        if (!other.period.equals(period) && other.count > 0) {
            throw new IllegalArgumentException("must be in the limit's own period, " + period);
        }
        return withCount(other.count);
    }

    public Rate withCount(long newCount) {
        return new Rate(newCount, period);
    }

    @Override
    public String toString() {
        return count + "/" + period;
    }
}
