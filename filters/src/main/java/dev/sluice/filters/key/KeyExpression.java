package dev.sluice.filters.key;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.core.store.Counter;
import java.util.ArrayList;
import java.util.List;
import org.springframework.web.server.ServerWebExchange;

/**
 * One or more parts, joined with {@code +}.
 *
 * @param names each part in its one spelling, such as {@code header:x-api-key}
 * @param address reads the client's address, which stands in for a missing part
 */
public record KeyExpression(List<String> names, List<KeyPart> parts, KeyPart address) {
    public Key read(ServerWebExchange exchange) {
        String[] values = new String[parts.size()];
        List<String> hashed = new ArrayList<>(parts.size());
        String missing = null;
        for (int i = 0; i < values.length; i++) {
            String value = parts.get(i).read(exchange);
            if (value == null) {
                missing = requireNonNullElse(missing, names.get(i));
                value = requireNonNull(address.read(exchange));
                // No real value is empty, so nobody can pose as a stand-in by sending its address.
                hashed.add("");
            }
            values[i] = value;
            hashed.add(value);
        }
        return new Key(List.of(values), missing, Counter.of(hashed.toArray(String[]::new)));
    }

    /** Whether a caller can change every part at will, and so never meet the limit. */
    public boolean canBeInvented() {
        return names.stream().anyMatch(KeyExpression::isFreeText);
    }

    /** Whether a part may hold a credential, which must not be shown. */
    public boolean maySpillSecrets() {
        return names.stream().anyMatch(name -> isFreeText(name) || name.startsWith("bean:"));
    }

    private static boolean isFreeText(String name) {
        return name.startsWith("header:") || name.startsWith("query:") || name.startsWith("cookie:");
    }

    @Override
    public String toString() {
        return String.join("+", names);
    }
}
