package dev.sluice.filters.route;

import static java.util.Objects.requireNonNull;

import dev.sluice.filters.config.ConfigNode;
import dev.sluice.filters.config.ConfigProblems;
import dev.sluice.filters.config.RawConfig;
import dev.sluice.filters.config.ValueParsers;
import java.lang.reflect.Method;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.springframework.cloud.gateway.support.Configurable;
import org.springframework.cloud.gateway.support.ConfigurationService;
import org.springframework.cloud.gateway.support.NameUtils;
import org.springframework.cloud.gateway.support.ShortcutConfigurable;
import org.springframework.context.ApplicationEvent;
import org.springframework.util.StringUtils;

/** Binds a stock filter's or predicate's arguments as the stock gateway does, after checking what it would ignore. */
final class StockBinder {
    private static final Pattern NAMED_GROUP = Pattern.compile("\\(\\?<([a-zA-Z][a-zA-Z0-9]*)>");

    private final ConfigurationService binding;

    StockBinder(ConfigurationService binding) {
        this.binding = binding;
    }

    <T, F extends Configurable<T> & ShortcutConfigurable> T bind(
            F factory,
            FilterEntry entry,
            ConfigProblems problems,
            Function<Map<String, Object>, ApplicationEvent> event) {
        Map<String, String> args = new LinkedHashMap<>();
        List<String> fields = entry.fields(-1);
        boolean gathers = factory.shortcutType() != ShortcutConfigurable.ShortcutType.DEFAULT;
        entry.checkFields(fields, gathers ? fields : factory.shortcutFieldOrder(), problems);
        fields.forEach(field -> args.put(NameUtils.generateName(args.size()), field));

        entry.args().forEachValue((path, leaf) -> {
            if (!path.isEmpty()) {
                // A gathering factory takes the values in order, whatever they are called.
                if (!gathers && !path.get(0).startsWith(NameUtils.GENERATED_NAME_PREFIX)) {
                    checkName(factory, path, leaf, problems);
                }
                problems.about(leaf.name())
                        .attempt(leaf.place(), () -> text(leaf))
                        .ifPresent(text -> args.put(String.join(".", path), text));
            }
        });
        Set<String> groups = args.values().stream()
                .flatMap(value -> NAMED_GROUP.matcher(value).results())
                .map(group -> group.group(1))
                .collect(Collectors.toSet());
        args.values().forEach(value -> ValueParsers.requireResolved(value, groups));

        return binding.with(factory)
                .name(entry.name())
                .properties(args)
                .eventFunction((bound, properties) -> event.apply(properties))
                .bind();
    }

    /** Flags and fractions mean the same however YAML spells them. */
    private static String text(ConfigNode leaf) {
        Object value = leaf.value();
        return value instanceof Boolean || value instanceof Double ? value.toString() : ValueParsers.text(leaf);
    }

    private static <T, F extends Configurable<T> & ShortcutConfigurable> void checkName(
            F factory, List<String> path, ConfigNode leaf, ConfigProblems problems) {
        int prefixSteps = RawConfig.path(factory.shortcutFieldPrefix()).size();
        Class<?> type = factory.getConfigClass();
        for (String step : path.subList(Math.min(prefixSteps, path.size()), path.size())) {
            if (type.isArray() || type.getName().startsWith("java.") || type.isEnum()) {
                return;
            }
            Map<String, Class<?>> properties = properties(type);
            Optional<String> match = properties.keySet().stream()
                    .filter(name -> ConfigNode.canonical(name).equals(ConfigNode.canonical(step)))
                    .findFirst();
            if (match.isEmpty()) {
                problems.unknown(leaf.place(), "argument", step, properties.keySet());
                return;
            }
            type = requireNonNull(properties.get(match.get()));
        }
    }

    /** By their setters, which may be fluent, and by their getters, through which Spring fills collections. */
    private static Map<String, Class<?>> properties(Class<?> type) {
        Map<String, Class<?>> properties = new TreeMap<>();
        for (Method method : type.getMethods()) {
            String name = method.getName();
            if (name.matches("set[A-Z].*") && method.getParameterCount() == 1) {
                properties.put(StringUtils.uncapitalize(name.substring(3)), method.getParameterTypes()[0]);
            } else if (name.matches("get(?!Class$)[A-Z].*") && method.getParameterCount() == 0) {
                properties.putIfAbsent(StringUtils.uncapitalize(name.substring(3)), method.getReturnType());
            }
        }
        return properties;
    }
}
