package dev.sluice.redis;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A cluster node's word that another holds the keys of a call.
 *
 * @param once whether it holds for this call only, because the slot is still on its way there
 */
record ClusterRedirect(int slot, ServerAddress target, boolean once) {
    private static final Pattern TEXT = Pattern.compile("(MOVED|ASK) (\\d{1,5}) (\\S*):(\\d{1,5})");

    /** Null if the error is of another kind. */
    static @Nullable ClusterRedirect parse(Throwable error, ServerAddress source) {
        Matcher parts = TEXT.matcher(String.valueOf(error.getMessage()));
        if (!parts.matches()) {
            return null;
        }
        String host = parts.group(3).isEmpty() ? source.host() : parts.group(3);
        return new ClusterRedirect(
                Integer.parseInt(parts.group(2)),
                new ServerAddress(host, Integer.parseInt(parts.group(4))),
                parts.group(1).equals("ASK"));
    }
}
