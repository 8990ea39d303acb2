package dev.sluice.filters.config;

import java.util.Collection;
import java.util.Comparator;
import java.util.function.ToIntFunction;
import org.apache.commons.text.similarity.LevenshteinDistance;

/** Finds the valid name nearest to a mistyped one. */
public final class Suggestions {
    private static final int MAX_LISTED = 12;

    private Suggestions() {}

    /** The end of a message: a near name if there is one, else a short list of the valid ones. */
    public static String forName(String typed, Collection<String> known) {
        String plain = ConfigNode.canonical(typed);
        ToIntFunction<String> distance =
                name -> LevenshteinDistance.getDefaultInstance().apply(plain, ConfigNode.canonical(name));
        return known.stream()
                .min(Comparator.comparingInt(distance))
                .filter(nearest ->
                        known.size() > MAX_LISTED || distance.applyAsInt(nearest) <= (plain.length() + 1) / 2)
                .map(nearest -> "; did you mean '" + nearest + "'?")
                .orElse(known.isEmpty() ? "" : "; use one of " + String.join(", ", known));
    }
}
