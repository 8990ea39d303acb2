package dev.sluice.app.simulate;

import dev.sluice.core.store.CounterId;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One request from a log.
 *
 * @param client an address, or a name where the server looked it up
 * @param headers the few that the format records, by lower-case name
 * @param keys the hashes that a Sluice log holds, by key expression; null for other formats
 */
record LogLine(
        long number,
        long micros,
        String client,
        @Nullable String user,
        String method,
        String target,
        Map<String, String> headers,
        @Nullable Map<String, CounterId> keys) {
    /** A line that holds no request. The message is one of a few fixed reasons. */
    static final class Unusable extends Exception {
        Unusable(String reason) {
            super(reason, null, false, false);
        }
    }
}
