package dev.sluice.engine.key;

import dev.sluice.core.store.CounterId;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A key expression's value for one request.
 *
 * @param values one for each part; the client's address stands in for a missing one
 * @param counted the same in the spellings under which they are counted; only where none is missing
 * @param missing the first part that the request lacks, if any
 */
public record Key(
        List<String> values, List<String> counted, @Nullable String missing, CounterId counter) {
    /** A key of which only the hash is known. */
    public static Key hidden(CounterId counter) {
        List<String> shown = List.of("#" + counter.toHex().substring(24));
        return new Key(shown, shown, null, counter);
    }

    /** The text that exemptions and overrides match, or null if none may: a stand-in is no key, and a+b is ambiguous. */
    public @Nullable String text() {
        if (missing != null) {
            return null;
        }
        if (counted.size() == 1) {
            return counted.get(0);
        }
        return counted.stream().anyMatch(value -> value.contains("+")) ? null : String.join("+", counted);
    }
}
