package dev.sluice.filters.routing;

import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_PREDICATE_PATH_CONTAINER_ATTR;

import dev.sluice.engine.key.TrustedHeaderPart;
import dev.sluice.filters.breaker.Breaker;
import dev.sluice.filters.breaker.BreakerFilter;
import dev.sluice.filters.request.ExchangeView;
import dev.sluice.filters.route.ConfiguredRoutes;
import dev.sluice.filters.route.RouteCors;
import dev.sluice.filters.route.RoutePredicate;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.http.server.PathContainer;
import reactor.core.publisher.Mono;

/** One set of routes, indexed for each question that is asked of it. Immutable. */
public final class RouteTable {
    private final List<Route> routes;
    private final Map<String, Route> byId = new HashMap<>();
    private final PathIndex<Route> byPath;
    private final LookAlikeRoutes lookAlikes;
    private final boolean hasCors;

    /** The routes must be in the order in which they are tried. */
    public RouteTable(List<Route> routes, String basePath) {
        this.routes = routes;
        routes.forEach(route -> byId.put(route.getId(), route));
        this.byPath = new PathIndex<>(
                routes,
                route -> route.getPredicate() instanceof RoutePredicate own ? own.pathPatterns() : List.of(),
                basePath,
                UnaryOperator.identity());
        this.lookAlikes = new LookAlikeRoutes(routes, basePath);
        this.hasCors = routes.stream().anyMatch(route -> RouteCors.of(route) != null);
    }

    public List<Route> routes() {
        return routes;
    }

    public Optional<Route> byId(String id) {
        return Optional.ofNullable(byId.get(id));
    }

    /** The first route that matches; empty if none does. The index narrows the candidates, and their predicates decide. */
    public Mono<Route> find(ExchangeView request) {
        PathContainer path = request.request().getPath();
        request.attributes().put(GATEWAY_PREDICATE_PATH_CONTAINER_ATTR, path);
        return RoutePredicate.firstMatch(byPath.candidates(path), 0, request);
    }

    public LookAlikeRoutes lookAlikes() {
        return lookAlikes;
    }

    /** Whether any route has CORS rules of its own. */
    public boolean hasCors() {
        return hasCors;
    }

    /** Each with the ids of its routes. */
    public Map<Breaker, List<String>> breakers() {
        Map<Breaker, List<String>> breakers = new LinkedHashMap<>();
        for (Route route : routes) {
            ConfiguredRoutes.filtersOf(route, BreakerFilter.class)
                    .forEach(filter -> breakers.computeIfAbsent(filter.breaker(), unseen -> new ArrayList<>())
                            .add(route.getId()));
        }
        return breakers;
    }

    /** The headers from which limits read plans. */
    List<String> planHeaders() {
        return routes.stream()
                .flatMap(RouteLimits::limitsOf)
                .map(limit -> limit.rules().plan())
                .filter(TrustedHeaderPart.class::isInstance)
                .map(part -> ((TrustedHeaderPart) part).name())
                .toList();
    }
}
