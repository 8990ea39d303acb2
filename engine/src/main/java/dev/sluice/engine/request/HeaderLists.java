package dev.sluice.engine.request;

import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import org.apache.commons.lang3.StringUtils;

/** Reads headers whose value is a list. */
public final class HeaderLists {
    private HeaderLists() {}

    /**
     * Blanks the commas and semicolons inside quotes, so that the line can be split at the others. It pairs the quotes
     * from the right, where a proxy's own entry stands, since a client may have left one open.
     */
    public static String withoutQuotedSeparators(String line) {
        char[] chars = line.toCharArray();
        boolean quoted = false;
        for (int i = chars.length - 1; i >= 0; i--) {
            if (chars[i] == '"' && !(quoted && i > 0 && chars[i - 1] == '\\')) {
                quoted = !quoted;
            } else if (quoted && (chars[i] == ',' || chars[i] == ';')) {
                chars[i] = ' ';
            }
        }
        return new String(chars);
    }

    /** The names in the lists on all these lines, in lower case and without any {@code =value}. */
    public static List<String> names(List<String> lines) {
        return lines.isEmpty()
                ? List.of()
                : lines.stream()
                        .flatMap(line -> Arrays.stream(line.split(",")))
                        .map(item ->
                                StringUtils.substringBefore(item, '=').strip().toLowerCase(Locale.ROOT))
                        .filter(name -> !name.isEmpty())
                        .toList();
    }
}
