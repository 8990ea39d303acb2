package dev.sluice.engine.key;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.core.store.CounterId;
import dev.sluice.engine.request.PathSpellings;
import dev.sluice.engine.request.RequestView;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * One or more parts, joined with {@code +}.
 *
 * @param names each part in its one spelling, such as {@code header:x-api-key}
 * @param routeValue what the {@code route} part reads as
 */
public record KeyExpression(List<String> names, List<KeyPart> parts, String routeValue) {
    private static final int MAX_SHOWN_CHARS = 80;

    /** The client's address stands in for a missing part. */
    public Key read(RequestView request) {
        return key(i -> parts.get(i).read(request), () -> request.client().key());
    }

    /** The key whose parts have these values, by position. */
    public Key key(IntFunction<@Nullable String> partValues, Supplier<String> standIn) {
        String[] values = new String[parts.size()];
        List<String> hashed = new ArrayList<>(parts.size());
        String missing = null;
        for (int i = 0; i < values.length; i++) {
            String value = partValues.apply(i);
            if (value == null) {
                missing = requireNonNullElse(missing, names.get(i));
                value = standIn.get();
                // No real value is empty, so nobody can pose as a stand-in by sending its address.
                hashed.add("");
                hashed.add(value);
            } else {
                hashed.add(counted(names.get(i), value));
            }
            values[i] = value;
        }
        return new Key(List.of(values), hashed, missing, CounterId.of(hashed.toArray(String[]::new)));
    }

    /** An override's text, spelt as {@link Key#text} would be. */
    public String textOf(String match) {
        String[] values = names.size() == 1 ? new String[] {match} : match.split("\\+", -1);
        return values.length == names.size()
                ? requireNonNullElse(key(index -> values[index], () -> "").text(), match)
                : match;
    }

    /** Whether all callers share one key. */
    public boolean isRoute() {
        return names.equals(List.of("route"));
    }

    /** Whether both give every request the same key. */
    public boolean readsLike(KeyExpression other) {
        return names.equals(other.names) && routeValue.equals(other.routeValue);
    }

    /** Whether a caller can change a part at will, and so never meet the limit. */
    public boolean canBeInvented() {
        return names.stream().anyMatch(KeyExpression::isFreeText);
    }

    /** Whether a filter could change what a part reads. */
    public boolean dependsOnFilters() {
        return names.stream().anyMatch(name -> isFreeText(name) || name.startsWith("bean:") || name.equals("host"));
    }

    /** A key for people to read: short, and with any part that could be a credential masked. */
    public String display(Key key) {
        if (key.equals(Key.hidden(key.counter()))) {
            return key.values().get(0);
        }
        StringJoiner shown = new StringJoiner("+");
        for (int i = 0; i < names.size(); i++) {
            String value = key.values().get(i);
            boolean standsIn = names.get(i).equals(key.missing());
            boolean secret =
                    !standsIn && (isFreeText(names.get(i)) || names.get(i).startsWith("bean:"));
            shown.add(secret ? masked(value) : StringUtils.abbreviate(value, MAX_SHOWN_CHARS));
        }
        return shown.toString();
    }

    /** The spellings that an upstream may take for one request share a counter. Servers keep a variable's case. */
    private static String counted(String part, String value) {
        if (part.equals("path")) {
            return PathSpellings.ofPath(value).toLowerCase(Locale.ROOT);
        }
        if (part.equals("method")) {
            return value.equalsIgnoreCase("HEAD") ? "GET" : value.toUpperCase(Locale.ROOT);
        }
        return part.startsWith("path-var:") ? PathSpellings.ofPath(value) : value;
    }

    /** Keeps the end of a value that is long enough to spare it, which is how people recognise their API keys. */
    private static String masked(String value) {
        return "••••" + (value.length() >= 16 ? value.substring(value.length() - 4) : "") + " #"
                + CounterId.of(value).toHex().substring(28);
    }

    private static boolean isFreeText(String name) {
        return name.startsWith("header:") || name.startsWith("query:") || name.startsWith("cookie:");
    }

    @Override
    public String toString() {
        return String.join("+", names);
    }
}
