package dev.sluice.filters.route;

import dev.sluice.filters.config.ConfigNode;
import dev.sluice.filters.config.RawConfig;
import dev.sluice.filters.config.SourceLocation;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.route.RouteDefinition;
import org.springframework.cloud.gateway.support.NameUtils;

/** Writes a route from discovery or a repository as if it stood in a file, so that one builder serves both. */
final class DefinitionNodes {
    private static final SourceLocation PLACE = SourceLocation.in("route definition");

    private DefinitionNodes() {}

    static ConfigNode of(RouteDefinition definition) {
        ConfigNode route = new ConfigNode("route", PLACE);
        put(route, "id", definition.getId());
        put(route, "uri", definition.getUri());
        put(route, "order", definition.getOrder());
        put(route, "enabled", definition.isEnabled());
        put(route, "metadata", definition.getMetadata());
        put(
                route,
                "predicates",
                definition.getPredicates().stream()
                        .map(each -> usage(each.getName(), each.getArgs()))
                        .toList());
        put(
                route,
                "filters",
                definition.getFilters().stream()
                        .map(each -> usage(each.getName(), each.getArgs()))
                        .toList());
        return route;
    }

    private static Object usage(@Nullable String name, Map<String, String> args) {
        boolean shortcut = !args.isEmpty()
                && args.keySet().stream().allMatch(key -> key.startsWith(NameUtils.GENERATED_NAME_PREFIX));
        return shortcut
                ? name + "=" + String.join(",", args.values())
                : Map.of("name", String.valueOf(name), "args", args);
    }

    private static void put(ConfigNode route, String key, @Nullable Object value) {
        if (value instanceof Map<?, ?> map) {
            map.forEach((name, entry) -> put(route, key + "." + name, entry));
        } else if (value instanceof List<?> list) {
            for (int i = 0; i < list.size(); i++) {
                put(route, key + "." + i, list.get(i));
            }
        } else if (value != null) {
            route.put(RawConfig.path(key), value, PLACE);
        }
    }
}
