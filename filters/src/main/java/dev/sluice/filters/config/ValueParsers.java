package dev.sluice.filters.config;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.core.quota.Period;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.boot.convert.DurationStyle;
import org.springframework.http.HttpStatus;
import org.springframework.http.HttpStatusCode;
import org.springframework.util.unit.DataSize;

/** Parsers for single values. Each throws {@link IllegalArgumentException} with a message for the file's author. */
public final class ValueParsers {
    private static final Pattern DURATION = Pattern.compile("(\\d{1,12}(?:\\.\\d{1,9})?)\\s*([a-zA-Z]*)");
    private static final Pattern PLACEHOLDER = Pattern.compile("\\$\\{([^}]*)}");
    private static final Pattern TOKEN = Pattern.compile("[\\w!#$%&'*+.^`|~-]+");
    private static final Duration MAX_DURATION = Duration.ofDays(366);

    private ValueParsers() {}

    public static String text(ConfigNode leaf) {
        Object value = leaf.value();
        if (value == null) {
            throw new IllegalArgumentException(
                    "expected one value but found a map or a list; put text such as JSON in quotes");
        }
        String written = leaf.place().asWritten();
        if (written == null) {
            return value.toString();
        }
        throw new IllegalArgumentException(
                "YAML reads " + written + " as " + value + "; write '" + written + "' in quotes, or " + value);
    }

    /** Refuses a placeholder that Spring left in the text, unless it has one of the given names. */
    public static void requireResolved(String text, Set<String> allowed) {
        PLACEHOLDER
                .matcher(text)
                .results()
                .filter(match -> !allowed.contains(match.group(1)))
                .findFirst()
                .ifPresent(match -> {
                    throw new IllegalArgumentException(match.group() + " is not set; set it, or give a default as in ${"
                            + match.group(1) + ":value}");
                });
    }

    public static String notBlank(String text) {
        if (text.isBlank()) {
            throw new IllegalArgumentException("must not be empty");
        }
        return text;
    }

    public static boolean flag(String text) {
        return oneOf(text, List.of("true", "false")).equals("true");
    }

    public static Function<String, Long> whole(long min, long max) {
        return text -> {
            if (text.strip().matches("-?\\d{1,18}")) {
                long number = Long.parseLong(text.strip());
                if (number >= min && number <= max) {
                    return number;
                }
            }
            throw new IllegalArgumentException("'" + text + "' is not a whole number from " + min + " to " + max);
        };
    }

    public static Function<String, Integer> integer(int min, int max) {
        return whole(min, max).andThen(Long::intValue);
    }

    /** Needs a unit, because a bare 2 could be meant as seconds or as milliseconds. */
    public static Duration duration(String text) {
        if (text.strip().matches("[\\d.]*[1-9][\\d.]*")) {
            throw new IllegalArgumentException("'" + text + "' needs a unit, as in " + text + "s or " + text + "ms");
        }
        return durationOrMillis(text);
    }

    /** For settings where Spring and Resilience4j take a bare number as milliseconds. */
    private static Duration durationOrMillis(String text) {
        Matcher parts = DURATION.matcher(text.strip());
        Duration duration;
        if (parts.matches()) {
            long unitMicros = Period.parse(parts.group(2).isEmpty() ? "ms" : parts.group(2))
                    .micros();
            duration = Duration.of(Math.round(Double.parseDouble(parts.group(1)) * unitMicros), ChronoUnit.MICROS);
        } else {
            duration = DurationStyle.detectAndParse(text.strip());
        }
        if (duration.isNegative() || duration.compareTo(MAX_DURATION) > 0) {
            throw new IllegalArgumentException("'" + text + "' is not a time from 0 to 366 days");
        }
        return duration;
    }

    public static Duration timeout(String text) {
        Duration duration = durationOrMillis(text);
        if (duration.toMillis() < 1) {
            throw new IllegalArgumentException("must be at least 1ms");
        }
        return duration;
    }

    /** Spring's DataSize, where KB is 1024 bytes. A bit rate such as Mb or Mbit is refused, not taken for bytes. */
    public static long bytes(String text) {
        Matcher parts = Pattern.compile("(\\d{1,12}(?:\\.\\d{1,6})?)\\s*(?:([KMGT])i?B?|([kmgt])i?[bB]?|B|)")
                .matcher(text.strip());
        if (!parts.matches()) {
            throw new IllegalArgumentException("'" + text + "' is not a size in bytes, such as 256KB or 2MB");
        }
        String prefix = requireNonNullElse(parts.group(2), requireNonNullElse(parts.group(3), ""));
        long unit = DataSize.parse("1" + prefix.toUpperCase(Locale.ROOT) + "B").toBytes();
        return Math.round(Double.parseDouble(parts.group(1)) * unit);
    }

    /** A status that can end an exchange, as a number or as Spring's name for it. */
    public static HttpStatusCode status(String text) {
        String name = text.strip().toUpperCase(Locale.ROOT).replace('-', '_');
        return Arrays.stream(HttpStatus.values())
                .filter(status -> status.name().equals(name) && !status.is1xxInformational())
                .<HttpStatusCode>map(status -> status)
                .findFirst()
                .orElseGet(() -> HttpStatusCode.valueOf(integer(200, 599).apply(text)));
    }

    public static String headerName(String text) {
        if (!TOKEN.matcher(text).matches()) {
            throw new IllegalArgumentException("'" + text + "' is not a header name");
        }
        return text;
    }

    public static String headerValue(String text) {
        if (!text.chars().allMatch(c -> c == '\t' || (c >= ' ' && c <= '~'))) {
            throw new IllegalArgumentException("a header's value must be one line of ASCII");
        }
        return text.strip();
    }

    /** An enum constant, written like {@code sliding-window} in any case. */
    public static <E extends Enum<E>> Function<String, E> choice(Class<E> type) {
        List<E> constants = List.of(type.getEnumConstants());
        List<String> names = constants.stream().map(ValueParsers::spelling).toList();
        return text -> constants.get(names.indexOf(oneOf(text, names)));
    }

    public static String spelling(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    public static String oneOf(String text, List<String> names) {
        return names.stream()
                .filter(name -> ConfigNode.canonical(name).equals(ConfigNode.canonical(text.strip())))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException(
                        "unknown value '" + text + "'" + Suggestions.forName(text, names)));
    }
}
