package dev.sluice.filters.key;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.core.store.CounterId;
import dev.sluice.filters.request.PathSpellings;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;
import org.springframework.web.server.ServerWebExchange;

/**
 * One or more parts, joined with {@code +}.
 *
 * @param names each part in its one spelling, such as {@code header:x-api-key}
 * @param address reads the client's address, which stands in for a missing part
 * @param routeValue what the {@code route} part reads as
 */
public record KeyExpression(List<String> names, List<KeyPart> parts, KeyPart address, String routeValue) {
    private static final int MAX_SHOWN_CHARS = 80;

    public Key read(ServerWebExchange exchange) {
        return key(i -> parts.get(i).read(exchange), () -> requireNonNull(address.read(exchange)));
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
        return new Key(List.of(values), missing, CounterId.of(hashed.toArray(String[]::new)));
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
            shown.add(secret ? masked(value) : StringUtils.truncate(value, MAX_SHOWN_CHARS));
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
