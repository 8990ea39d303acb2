package dev.sluice.filters.queue;

import dev.sluice.filters.bandwidth.BandwidthFilter;
import dev.sluice.filters.breaker.BreakerFilter;
import dev.sluice.filters.limit.Limit;
import dev.sluice.filters.limit.LimitFilter;
import dev.sluice.filters.reply.RespondGatewayFilterFactory;
import dev.sluice.filters.route.ConfiguredFilter;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.OrderedGatewayFilter;
import org.springframework.cloud.gateway.filter.RouteToRequestUrlFilter;
import org.springframework.cloud.gateway.route.Route;

/**
 * A route as deliveries take it. Limits and breakers apply wherever they stand. Every other filter is a step that must
 * change a request exactly once: either before it was stored or now.
 */
final class DeliveryRoute {
    /** A future on the exchange, completed when the request has passed its limits. */
    static final String PASSED = DeliveryRoute.class.getName() + ".passed";

    private static final GatewayFilter NOTE_PASSED = new OrderedGatewayFilter(
            (exchange, chain) -> {
                exchange.<CompletableFuture<Boolean>>getRequiredAttribute(PASSED)
                        .complete(true);
                return chain.filter(exchange);
            },
            RouteToRequestUrlFilter.ROUTE_TO_URL_FILTER_ORDER - 1);

    private final List<ConfiguredFilter> filters;
    private final List<ConfiguredFilter> steps;
    private final Map<Integer, Route> remainders = new ConcurrentHashMap<>();

    /** It keeps no reference to the route, so that it can be dropped with it. */
    DeliveryRoute(Route route) {
        // A bandwidth limit has applied on the caller's connection.
        this.filters = route.getFilters().stream()
                .filter(ConfiguredFilter.class::isInstance)
                .map(ConfiguredFilter.class::cast)
                .filter(filter -> !(filter.getDelegate() instanceof BandwidthFilter))
                .toList();
        this.steps = filters.stream().filter(DeliveryRoute::isStep).toList();
    }

    /** The definitions of the steps that stand before the limit or, if there is none of this name, before any limit. */
    List<String> stepsBefore(String limit) {
        int end = indexOf(named -> named.name().equals(limit))
                .orElseGet(() -> indexOf(any -> true).orElse(0));
        return definitions(
                filters.subList(0, end).stream().filter(DeliveryRoute::isStep).toList());
    }

    boolean startsWith(List<String> definitions) {
        return steps.size() >= definitions.size()
                && definitions(steps.subList(0, definitions.size())).equals(definitions);
    }

    /** The route that this was made from, without its first steps. */
    Route without(int firstSteps, Route route) {
        return remainders.computeIfAbsent(firstSteps, count -> {
            List<GatewayFilter> kept = new ArrayList<>(filters);
            kept.removeAll(steps.subList(0, Math.min(count, steps.size())));
            kept.add(NOTE_PASSED);
            return Route.async()
                    .id(route.getId())
                    .uri(route.getUri())
                    .metadata(route.getMetadata())
                    .predicate(any -> true)
                    .replaceFilters(kept)
                    .build();
        });
    }

    private OptionalInt indexOf(Predicate<Limit> test) {
        return IntStream.range(0, filters.size())
                .filter(index -> filters.get(index).getDelegate() instanceof LimitFilter limits
                        && limits.limits().stream().anyMatch(test))
                .findFirst();
    }

    private static List<String> definitions(List<ConfiguredFilter> filters) {
        return filters.stream().map(ConfiguredFilter::definition).toList();
    }

    private static boolean isStep(ConfiguredFilter filter) {
        GatewayFilter own = filter.getDelegate();
        return !(own instanceof LimitFilter
                || own instanceof BreakerFilter
                || own instanceof RespondGatewayFilterFactory.Responder);
    }
}
