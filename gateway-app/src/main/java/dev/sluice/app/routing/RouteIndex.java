package dev.sluice.app.routing;

import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_PREDICATE_PATH_CONTAINER_ATTR;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_PREDICATE_ROUTE_ATTR;

import dev.sluice.filters.route.PathIndex;
import dev.sluice.filters.route.RoutePredicate;
import java.util.List;
import java.util.function.UnaryOperator;
import org.reactivestreams.Publisher;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.http.server.PathContainer;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Finds a request's route. A {@link PathIndex} narrows the candidates, and their own predicates decide, in order. */
public final class RouteIndex {
    private final PathIndex<Route> routes;

    /** The routes must be in the order in which they are tried. */
    public RouteIndex(List<Route> routes, String basePath) {
        this.routes = new PathIndex<>(
                routes,
                route -> route.getPredicate() instanceof RoutePredicate own ? own.pathPatterns() : List.of(),
                basePath,
                UnaryOperator.identity());
    }

    /** The first route that matches; empty if none does. */
    public Mono<Route> find(ServerWebExchange exchange) {
        PathContainer path = exchange.getRequest().getPath();
        exchange.getAttributes().put(GATEWAY_PREDICATE_PATH_CONTAINER_ATTR, path);
        return firstMatch(routes.candidates(path), 0, exchange);
    }

    private static Mono<Route> firstMatch(List<Route> candidates, int from, ServerWebExchange exchange) {
        for (int i = from; i < candidates.size(); i++) {
            Route route = candidates.get(i);
            exchange.getAttributes().put(GATEWAY_PREDICATE_ROUTE_ATTR, route.getId());
            Publisher<Boolean> answer = route.getPredicate().apply(exchange);
            Boolean known = RoutePredicate.immediate(answer);
            if (known == null) {
                int next = i + 1;
                return Mono.from(answer)
                        .filter(matches -> matches)
                        .map(matches -> route)
                        .switchIfEmpty(Mono.defer(() -> firstMatch(candidates, next, exchange)));
            }
            if (known) {
                return Mono.just(route);
            }
        }
        return Mono.empty();
    }
}
