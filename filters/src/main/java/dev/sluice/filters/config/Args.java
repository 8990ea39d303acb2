package dev.sluice.filters.config;

import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Reads the entries of one map, noting problems instead of throwing. Whatever nobody asks for is unknown. */
public final class Args {
    private final ConfigNode node;
    private final ConfigProblems problems;
    private final Set<String> asked = new LinkedHashSet<>();

    public Args(ConfigNode node, ConfigProblems problems) {
        this.node = node;
        this.problems = problems;
    }

    public ConfigNode node() {
        return node;
    }

    public ConfigProblems problems() {
        return problems;
    }

    public Optional<ConfigNode> find(String name) {
        asked.add(name);
        ConfigNode child = node.child(name);
        if (child != null && child.twin() != null) {
            problems.add(child.twin().place(), "'" + name + "' is set twice");
        }
        return Optional.ofNullable(child);
    }

    /** Every entry, for a map whose names are the author's own. */
    public Collection<ConfigNode> all() {
        node.children().forEach(child -> find(child.name()));
        return node.flat().children();
    }

    /** Hands every entry over to a reader that names nested ones with dots. */
    public Args flat() {
        all();
        return new Args(node.flat(), problems);
    }

    public boolean has(String name) {
        return find(name).isPresent();
    }

    /** The parsed value; empty if it is absent or the parser throws. */
    public <T> Optional<T> get(String name, Function<String, T> parser) {
        return find(name).flatMap(child -> parse(child, parser));
    }

    public <T> Optional<T> require(String name, Function<String, T> parser) {
        if (!has(name)) {
            problem("'" + name + "' is required");
        }
        return get(name, parser);
    }

    public boolean flag(String name, boolean otherwise) {
        return find(name)
                .flatMap(child ->
                        child.value() instanceof Boolean yes ? Optional.of(yes) : parse(child, ValueParsers::flag))
                .orElse(otherwise);
    }

    /** A list of values, which may also be written as one value with commas. */
    public <T> List<T> each(String name, Function<String, T> parser) {
        ConfigNode list = find(name).orElse(null);
        if (list == null || list.isBlank()) {
            return List.of();
        }
        if (!list.items().isEmpty()) {
            return list.items().stream()
                    .flatMap(item -> parse(item, parser).stream())
                    .toList();
        }
        return parse(
                        list,
                        text -> Arrays.stream(text.split(","))
                                .map(String::strip)
                                .map(parser)
                                .toList())
                .orElse(List.of());
    }

    /** Reads a nested map, and reports its unknown entries. */
    public <T> Optional<T> map(String name, Function<Args, T> reader) {
        return find(name).flatMap(child -> read(child, reader));
    }

    /** Reads a list of maps, and reports their unknown entries. */
    public void eachMap(String name, Consumer<Args> reader) {
        items(name)
                .forEach(item -> read(item, entry -> {
                    reader.accept(entry);
                    return entry;
                }));
    }

    public Collection<ConfigNode> items(String name) {
        return find(name).map(list -> itemsOf(list, problems)).orElse(List.of());
    }

    public static Collection<ConfigNode> itemsOf(ConfigNode list, ConfigProblems problems) {
        if (list.items().isEmpty() && !list.isBlank()) {
            problems.add(list.place(), "'" + list.name() + "' must be a list: begin each entry with '- '");
        }
        return list.items();
    }

    /** Notes a problem if the entry is present. */
    public void forbid(String name, String reason) {
        find(name).ifPresent(child -> problems.add(child.place(), "'" + name + "' " + reason));
    }

    public void problem(String message) {
        problems.add(node.place(), message);
    }

    public void reportUnknown(String kind) {
        Set<String> known = asked.stream().map(ConfigNode::canonical).collect(Collectors.toSet());
        for (ConfigNode child : node.children()) {
            if (!known.contains(ConfigNode.canonical(child.name()))
                    && !child.place().equals(SourceLocation.ENVIRONMENT)) {
                problems.unknown(child.place(), kind, child.name(), asked);
            }
        }
    }

    /** Parses one value, which must be neither a list nor a map, nor changed by YAML's typing. */
    public <T> Optional<T> parse(ConfigNode leaf, Function<String, T> parser) {
        return problems.about(leaf.name()).attempt(leaf.place(), () -> {
            String text = ValueParsers.text(leaf);
            ValueParsers.requireResolved(text, Set.of());
            return parser.apply(text);
        });
    }

    private <T> Optional<T> read(ConfigNode map, Function<Args, T> reader) {
        if (map.children().isEmpty()) {
            problems.add(map.place(), "'" + map.name() + "' needs named entries, as in {name: value}");
            return Optional.empty();
        }
        Args nested = new Args(map, problems.about(map.name()));
        T result = reader.apply(nested);
        nested.reportUnknown("argument");
        return Optional.of(result);
    }
}
