package dev.sluice.engine.key;

import dev.sluice.core.store.CounterId;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A key expression's value for one request.
 *
 * @param values one for each part; the client's address stands in for a missing one
 * @param missing the first part that the request lacks, if any
 */
public record Key(List<String> values, @Nullable String missing, CounterId counter) {
    /** A key of which only the hash is known. */
    public static Key hidden(CounterId counter) {
        return new Key(List.of("#" + counter.toHex().substring(24)), null, counter);
    }

    /** The text that exemptions and overrides match, or null if none may: a stand-in is no key, and a+b is ambiguous. */
    public @Nullable String text() {
        if (missing != null) {
            return null;
        }
        if (values.size() == 1) {
            return values.get(0);
        }
        return values.stream().anyMatch(value -> value.contains("+")) ? null : String.join("+", values);
    }
}
