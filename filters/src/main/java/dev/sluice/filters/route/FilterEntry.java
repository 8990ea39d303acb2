package dev.sluice.filters.route;

import dev.sluice.filters.config.Args;
import dev.sluice.filters.config.ConfigNode;
import dev.sluice.filters.config.ConfigProblems;
import dev.sluice.filters.config.SourceLocation;
import dev.sluice.filters.config.ValueParsers;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One entry under {@code filters} or {@code predicates}, in either of its forms.
 *
 * @param shortcut the text after {@code Name=}, if it was written that way
 */
record FilterEntry(String name, @Nullable String shortcut, ConfigNode args, SourceLocation place) {
    static Optional<FilterEntry> read(ConfigNode entry, String kind, Set<String> names, ConfigProblems problems) {
        return (entry.children().isEmpty() ? shortForm(entry, problems) : longForm(entry, problems))
                .flatMap(usage -> usage.withKnownName(kind, names, problems));
    }

    /** The shortcut's fields; the last of {@code most} takes the rest of the text. */
    List<String> fields(int most) {
        return shortcut == null
                ? List.of()
                : Arrays.stream(shortcut.split(",", most)).map(String::strip).toList();
    }

    /** Reports fields that the stock gateway would drop without a word. */
    void checkFields(List<String> fields, List<String> names, ConfigProblems problems) {
        if (fields.contains("")) {
            problems.add(place, "the shortcut has an empty field");
        }
        if (fields.size() > names.size()) {
            problems.add(
                    place,
                    "the shortcut has " + fields.size() + " fields but takes "
                            + (names.isEmpty() ? "none" : "only " + String.join(", ", names))
                            + "; for more, or for a value with a comma, use name and args");
        }
    }

    private static Optional<FilterEntry> shortForm(ConfigNode entry, ConfigProblems problems) {
        return problems.attempt(entry.place(), () -> {
            String[] halves = ValueParsers.text(entry).split("=", 2);
            return new FilterEntry(
                    halves[0].strip(),
                    halves.length == 2 ? halves[1] : null,
                    new ConfigNode("args", entry.place()),
                    entry.place());
        });
    }

    private static Optional<FilterEntry> longForm(ConfigNode entry, ConfigProblems problems) {
        Args form = new Args(entry, problems);
        ConfigNode args = form.find("args").orElse(new ConfigNode("args", entry.place()));
        if (!form.has("name") && entry.children().size() == 1) {
            String first = entry.children().iterator().next().name();
            problems.add(
                    entry.place(),
                    "'" + first
                            + "' is followed by ': ', which makes it a map; write Name=fields, in quotes if they contain ': '");
            return Optional.empty();
        }
        if (args.children().isEmpty() && !args.isBlank()) {
            problems.add(args.place(), "'args' needs named entries, as in {name: value}");
        }
        Optional<String> name = form.require("name", String::strip);
        form.reportUnknown("key");
        return name.map(found -> new FilterEntry(found, null, args, entry.place()));
    }

    private Optional<FilterEntry> withKnownName(String kind, Set<String> names, ConfigProblems problems) {
        Optional<String> known = names.contains(name)
                ? Optional.of(name)
                : names.stream()
                        .filter(each -> ConfigNode.canonical(each).equals(ConfigNode.canonical(name)))
                        .findFirst();
        if (known.isEmpty()) {
            problems.unknown(place, kind, name, names);
        }
        return known.map(found -> new FilterEntry(found, shortcut, args, place));
    }
}
