package dev.sluice.filters.config;

import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** A value, list or map from the configuration, spelt as its author wrote it. */
public final class ConfigNode {
    private final String name;
    private final Map<String, ConfigNode> children = new LinkedHashMap<>(4);
    private final SortedMap<Integer, ConfigNode> items = new TreeMap<>();
    private final SourceLocation place;
    private @Nullable Object value;
    private @Nullable ConfigNode twin;

    public ConfigNode(String name, SourceLocation place) {
        this.name = name;
        this.place = place;
    }

    /** Names that differ only in case and punctuation are the same name. */
    public static String canonical(String name) {
        StringBuilder plain = new StringBuilder(name.length());
        for (int i = 0; i < name.length(); i++) {
            if ("-_.".indexOf(name.charAt(i)) < 0) {
                plain.append(Character.toLowerCase(name.charAt(i)));
            }
        }
        return plain.toString();
    }

    public String name() {
        return name;
    }

    /** Where the first value in this node stands. */
    public SourceLocation place() {
        return place;
    }

    /** The value as YAML typed it, or null for a list or map. */
    public @Nullable Object value() {
        return value;
    }

    public @Nullable ConfigNode child(String childName) {
        return children.get(canonical(childName));
    }

    public Collection<ConfigNode> children() {
        return children.values();
    }

    public Collection<ConfigNode> items() {
        return items.values();
    }

    /** A second value that was given under another spelling of this name. */
    @Nullable
    ConfigNode twin() {
        return twin;
    }

    /** Whether this is a key with nothing after it, which YAML also gives for an empty list. */
    public boolean isBlank() {
        return children.isEmpty()
                && items.isEmpty()
                && (value == null || value.toString().isEmpty());
    }

    /** Sets a value below this node. A number in the path is a position in a list. */
    public void put(List<String> path, Object newValue, SourceLocation at) {
        ConfigNode node = this;
        for (String step : path) {
            String parentName = node.name;
            node = isIndex(step)
                    ? node.items.computeIfAbsent(Integer.valueOf(step), index -> new ConfigNode(parentName, at))
                    : node.children.computeIfAbsent(canonical(step), key -> new ConfigNode(step, at));
        }
        if (node.value == null) {
            node.value = newValue;
        } else {
            node.twin = new ConfigNode(path.get(path.size() - 1), at);
        }
    }

    /** Visits every value below this node with its path. */
    public void forEachValue(BiConsumer<List<String>, ConfigNode> visitor) {
        visit(List.of(), visitor);
    }

    /** The same values one level deep, named with dots as in {@code user.jwt.secret}. Lists stay lists. */
    ConfigNode flat() {
        ConfigNode flat = new ConfigNode(name, place);
        children().forEach(child -> child.flattenInto(flat, child.name));
        return flat;
    }

    /** Takes the other node's entries under the names that this one lacks. */
    void fillFrom(ConfigNode other) {
        other.children.forEach(children::putIfAbsent);
    }

    private void flattenInto(ConfigNode flat, String dottedName) {
        if (children.isEmpty()) {
            ConfigNode leaf = new ConfigNode(dottedName, place);
            leaf.value = value;
            leaf.twin = twin;
            leaf.items.putAll(items);
            flat.children.putIfAbsent(canonical(dottedName), leaf);
        }
        children().forEach(child -> child.flattenInto(flat, dottedName + "." + child.name));
    }

    private void visit(List<String> path, BiConsumer<List<String>, ConfigNode> visitor) {
        if (value != null) {
            visitor.accept(path, this);
        }
        children().forEach(child -> child.visit(append(path, child.name), visitor));
        items.forEach((index, item) -> item.visit(append(path, index.toString()), visitor));
    }

    private static List<String> append(List<String> path, String step) {
        List<String> longer = new ArrayList<>(path);
        longer.add(step);
        return longer;
    }

    private static boolean isIndex(String step) {
        return !step.isEmpty() && step.length() < 10 && step.chars().allMatch(c -> c >= '0' && c <= '9');
    }
}
