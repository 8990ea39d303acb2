package dev.sluice.filters.route;

import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_PREDICATE_ROUTE_ATTR;

import dev.sluice.filters.internals.ReadyValues;
import dev.sluice.filters.request.ExchangeView;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.cloud.gateway.handler.AsyncPredicate;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.Visitor;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.ServerWebExchangeDecorator;
import reactor.core.publisher.Mono;

/**
 * All of a route's predicates.
 *
 * @param pathPatterns every request that matches has a path that matches one of these, unless there are none
 * @param hostPatterns likewise for its host
 * @param methods likewise for its method
 * @param others the predicates that are about none of these
 */
public record RoutePredicate(
        List<AsyncPredicate<ServerWebExchange>> all,
        List<String> pathPatterns,
        List<String> hostPatterns,
        List<String> methods,
        List<AsyncPredicate<ServerWebExchange>> others)
        implements AsyncPredicate<ServerWebExchange> {
    private static final Mono<Boolean> YES = Mono.just(true);
    private static final Mono<Boolean> NO = Mono.just(false);

    /** The first of the routes, from this position on, that takes the request; empty if none does. */
    public static Mono<Route> firstMatch(List<Route> routes, int from, ExchangeView request) {
        for (int i = from; i < routes.size(); i++) {
            Route route = routes.get(i);
            request.attributes().put(GATEWAY_PREDICATE_ROUTE_ATTR, route.getId());
            Publisher<Boolean> answer = route.getPredicate().apply(request.exchange());
            Boolean known = ReadyValues.of(answer);
            if (known == null) {
                int next = i + 1;
                return Mono.from(answer)
                        .filter(matches -> matches)
                        .map(matches -> route)
                        .switchIfEmpty(Mono.defer(() -> firstMatch(routes, next, request)));
            }
            if (known) {
                return Mono.just(route);
            }
        }
        return Mono.empty();
    }

    /** Whether it takes the request, asked so that the request's attributes stay as they are. */
    public boolean wouldMatch(String routeId, ExchangeView request) {
        return Objects.equals(probe(this, routeId, request), true);
    }

    /** The same for the {@link #others} alone. One that would have to read the body is taken to match. */
    public boolean othersWouldMatch(String routeId, ExchangeView request) {
        return others.stream().noneMatch(other -> Objects.equals(probe(other, routeId, request), false));
    }

    @Override
    public Publisher<Boolean> apply(ServerWebExchange exchange) {
        return from(0, exchange);
    }

    @Override
    public void accept(Visitor visitor) {
        all.forEach(predicate -> predicate.accept(visitor));
    }

    /** On a copy of the attributes, to which predicates write. Null if the answer would take time. */
    private static @Nullable Boolean probe(
            AsyncPredicate<ServerWebExchange> predicate, String routeId, ExchangeView request) {
        Map<String, Object> attributes = new HashMap<>(request.attributes());
        attributes.put(GATEWAY_PREDICATE_ROUTE_ATTR, routeId);
        return ReadyValues.of(predicate.apply(new ServerWebExchangeDecorator(request.exchange()) {
            @Override
            public Map<String, Object> getAttributes() {
                return attributes;
            }
        }));
    }

    private Mono<Boolean> from(int first, ServerWebExchange exchange) {
        for (int i = first; i < all.size(); i++) {
            Publisher<Boolean> answer = all.get(i).apply(exchange);
            Boolean known = ReadyValues.of(answer);
            if (known == null) {
                int next = i + 1;
                return Mono.from(answer).flatMap(matches -> matches ? from(next, exchange) : NO);
            }
            if (!known) {
                return NO;
            }
        }
        return YES;
    }
}
