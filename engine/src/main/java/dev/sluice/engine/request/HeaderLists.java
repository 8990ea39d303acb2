package dev.sluice.engine.request;

import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import org.apache.commons.lang3.StringUtils;

/** Reads headers whose value is a list. */
public final class HeaderLists {
    private HeaderLists() {}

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
