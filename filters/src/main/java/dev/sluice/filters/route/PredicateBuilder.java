package dev.sluice.filters.route;

import static java.util.Objects.requireNonNull;

import dev.sluice.filters.config.Node;
import dev.sluice.filters.config.Problems;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.springframework.cloud.gateway.event.PredicateArgsEvent;
import org.springframework.cloud.gateway.handler.AsyncPredicate;
import org.springframework.cloud.gateway.handler.predicate.PathRoutePredicateFactory;
import org.springframework.cloud.gateway.handler.predicate.RoutePredicateFactory;
import org.springframework.web.server.ServerWebExchange;

/** Builds a route's predicates with the stock factories. */
final class PredicateBuilder {
    private final Map<String, RoutePredicateFactory<Object>> factories = new TreeMap<>();
    private final StockBinder binder;

    @SuppressWarnings("unchecked") // Each factory is given only the configuration that was bound for it.
    PredicateBuilder(List<RoutePredicateFactory<?>> available, StockBinder binder) {
        available.forEach(factory -> factories.put(factory.name(), (RoutePredicateFactory<Object>) factory));
        this.binder = binder;
    }

    RoutePredicate build(String routeId, Collection<Node> entries, Problems problems) {
        List<AsyncPredicate<ServerWebExchange>> predicates = new ArrayList<>();
        List<String> pathPatterns = new ArrayList<>();
        for (Node entry : entries) {
            Usage.read(entry, "predicate", factories.keySet(), problems)
                    .flatMap(usage -> {
                        Problems own = problems.about(usage.name());
                        return own.attempt(usage.place(), () -> build(routeId, usage, pathPatterns, own));
                    })
                    .ifPresent(predicates::add);
        }
        return new RoutePredicate(List.copyOf(predicates), List.copyOf(pathPatterns));
    }

    private AsyncPredicate<ServerWebExchange> build(
            String routeId, Usage usage, List<String> pathPatterns, Problems problems) {
        RoutePredicateFactory<Object> factory = requireNonNull(factories.get(usage.name()));
        Object config =
                binder.bind(factory, usage, problems, properties -> new PredicateArgsEvent(this, routeId, properties));
        if (config instanceof PathRoutePredicateFactory.Config path) {
            if (path.getPatterns().isEmpty()) {
                throw new IllegalArgumentException("needs a pattern, as in Path=/api/**");
            }
            if (path.isMatchTrailingSlash()) {
                path.setPatterns(path.getPatterns().stream()
                        .flatMap(PredicateBuilder::withAndWithoutSlash)
                        .distinct()
                        .toList());
            }
            pathPatterns.addAll(path.getPatterns());
        }
        return factory.applyAsync(config);
    }

    /** The stock predicate accepts matchTrailingSlash but does nothing with it. */
    private static Stream<String> withAndWithoutSlash(String pattern) {
        if (pattern.equals("/") || pattern.endsWith("/**") || pattern.matches(".*\\{\\*\\w+}")) {
            return Stream.of(pattern);
        }
        return Stream.of(pattern, pattern.endsWith("/") ? pattern.substring(0, pattern.length() - 1) : pattern + "/");
    }
}
