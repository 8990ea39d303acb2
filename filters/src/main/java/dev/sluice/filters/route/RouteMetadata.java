package dev.sluice.filters.route;

import dev.sluice.filters.config.Args;
import dev.sluice.filters.config.ConfigNode;
import dev.sluice.filters.config.ValueParsers;
import dev.sluice.filters.upstream.RouteTimeouts;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A route's metadata, shaped as the stock gateway binds it, with its timeouts checked and in milliseconds. */
final class RouteMetadata {
    private RouteMetadata() {}

    static Map<String, Object> read(Args args) {
        Map<String, Object> metadata = entries(args.node());
        for (String name : List.of(RouteTimeouts.RESPONSE, RouteTimeouts.READ)) {
            // As on the stock gateway, a negative number turns a timeout off.
            args.get(name, text -> text.matches("-\\d+") ? -1 : millis(text))
                    .ifPresent(millis -> metadata.put(name, millis));
        }
        args.get(RouteTimeouts.CONNECT, RouteMetadata::millis)
                .ifPresent(millis -> metadata.put(RouteTimeouts.CONNECT, millis));
        args.map("cors", RouteCors::read).ifPresent(cors -> metadata.put(RouteCors.METADATA_KEY, cors));
        return metadata;
    }

    private static int millis(String text) {
        return (int) Math.min(Integer.MAX_VALUE, ValueParsers.timeout(text).toMillis());
    }

    private static Map<String, Object> entries(ConfigNode node) {
        Map<String, Object> entries = new LinkedHashMap<>();
        node.children().forEach(child -> entries.put(child.name(), valueOf(child)));
        node.items().forEach(item -> entries.put(String.valueOf(entries.size()), valueOf(item)));
        return entries;
    }

    private static Object valueOf(ConfigNode node) {
        return node.value() == null ? entries(node) : node.value();
    }
}
