package dev.sluice.filters.config;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.PlaceholdersResolver;
import org.springframework.boot.context.properties.bind.PropertySourcesPlaceholdersResolver;
import org.springframework.boot.origin.OriginLookup;
import org.springframework.boot.origin.TextResourceOrigin;
import org.springframework.core.env.CommandLinePropertySource;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.EnumerablePropertySource;
import org.springframework.core.env.PropertySource;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.core.io.Resource;
import org.yaml.snakeyaml.reader.UnicodeReader;

/**
 * Reads Spring's property sources directly. Binding would lose what strictness needs: it drops unknown keys and
 * surplus fields, merges keys that look alike, and takes quadratic time over a long list.
 */
public final class RawConfig {
    private static final Pattern STEP = Pattern.compile("\\[([^]]*)]|[^.\\[]+");
    private static final Pattern PLAIN_SCALAR = Pattern.compile("[\\w.:+-]+");

    private final List<EnumerablePropertySource<?>> sources;
    private final PlaceholdersResolver placeholders;
    private final Map<Resource, List<String>> fileLines = new HashMap<>();

    public RawConfig(ConfigurableEnvironment environment) {
        this.sources = environment.getPropertySources().stream()
                .filter(EnumerablePropertySource.class::isInstance)
                .<EnumerablePropertySource<?>>map(source -> (EnumerablePropertySource<?>) source)
                .toList();
        this.placeholders = new PropertySourcesPlaceholdersResolver(environment);
    }

    public static List<String> path(String key) {
        return STEP.matcher(key)
                .results()
                .map(step -> requireNonNullElse(step.group(1), step.group()))
                .toList();
    }

    /** What the first source that sets this key has under it. As in Spring Boot, lists are never merged. */
    public Optional<ConfigNode> first(String key) {
        return read(key).findFirst();
    }

    /** Every setting under this key, {@linkplain ConfigNode#flat flat}, each from the first source that sets it. */
    public ConfigNode merged(String key) {
        ConfigNode merged = new ConfigNode(key, SourceLocation.in("configuration"));
        read(key).forEach(node -> merged.fillFrom(node.flat()));
        return merged;
    }

    /** Visits the keys that match, in every source but the environment. */
    void forEachKey(Predicate<String> test, BiConsumer<String, SourceLocation> visitor) {
        for (EnumerablePropertySource<?> source : sources) {
            if (!(source instanceof SystemEnvironmentPropertySource)) {
                Arrays.stream(source.getPropertyNames())
                        .filter(test)
                        .forEach(name -> visitor.accept(name, place(source, name, "")));
            }
        }
    }

    /** Visits every value as it is written, with its placeholders. */
    void forEachValue(BiConsumer<String, ConfigNode> visitor) {
        for (EnumerablePropertySource<?> source : sources) {
            for (String name : source.getPropertyNames()) {
                Object value = source.getProperty(name);
                if (value != null) {
                    boolean variable = source instanceof SystemEnvironmentPropertySource;
                    ConfigNode leaf =
                            new ConfigNode(name, variable ? SourceLocation.ENVIRONMENT : place(source, name, value));
                    leaf.put(List.of(), value, leaf.place());
                    visitor.accept(name, leaf);
                }
            }
        }
    }

    private Stream<ConfigNode> read(String key) {
        return sources.stream().map(source -> read(source, key)).flatMap(Optional::stream);
    }

    private Optional<ConfigNode> read(EnumerablePropertySource<?> source, String key) {
        String wanted = ConfigNode.canonical(key);
        boolean variables = source instanceof SystemEnvironmentPropertySource;
        ConfigNode node = null;
        for (String name : source.getPropertyNames()) {
            if (!ConfigNode.canonical(name).startsWith(wanted)) {
                continue;
            }
            List<String> below =
                    below(wanted, path(variables ? name.toLowerCase(Locale.ROOT).replace('_', '.') : name));
            Object value = source.getProperty(name);
            if (below != null && value != null) {
                SourceLocation place = variables ? SourceLocation.ENVIRONMENT : place(source, name, value);
                node = node == null ? new ConfigNode(key, place) : node;
                node.put(
                        below,
                        value instanceof Map<?, ?> ? "" : requireNonNull(placeholders.resolvePlaceholders(value)),
                        place);
            }
        }
        return Optional.ofNullable(node);
    }

    /** The rest of the path, if its first steps spell the wanted key. */
    private static @Nullable List<String> below(String wanted, List<String> path) {
        int length = 0;
        for (int i = 0; i < path.size(); i++) {
            length += ConfigNode.canonical(path.get(i)).length();
            if (length == wanted.length()) {
                return path.subList(i + 1, path.size());
            }
        }
        return null;
    }

    private SourceLocation place(PropertySource<?> source, String name, Object value) {
        if (!(OriginLookup.getOrigin(source, name) instanceof TextResourceOrigin origin)
                || origin.getResource() == null
                || origin.getLocation() == null) {
            return SourceLocation.in(
                    source instanceof CommandLinePropertySource<?> ? "command line" : source.getName());
        }
        Resource file = origin.getResource();
        TextResourceOrigin.Location location = origin.getLocation();
        String asWritten = null;
        if (value instanceof Number || value instanceof Boolean) {
            String line = fileLines.computeIfAbsent(file, RawConfig::lines).get(location.getLine());
            Matcher scalar = PLAIN_SCALAR.matcher(line);
            if (scalar.region(line.offsetByCodePoints(0, location.getColumn()), line.length())
                    .lookingAt()) {
                asWritten = scalar.group().equals(value.toString()) ? null : scalar.group();
            }
        }
        return new SourceLocation(String.valueOf(file.getFilename()), location.getLine() + 1, asWritten);
    }

    private static List<String> lines(Resource file) {
        try (BufferedReader text = new BufferedReader(new UnicodeReader(file.getInputStream()))) {
            return text.lines().toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
