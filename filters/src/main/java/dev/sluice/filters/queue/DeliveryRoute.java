package dev.sluice.filters.queue;

import static dev.sluice.filters.request.ExchangeView.contextOf;
import static java.util.Objects.requireNonNull;

import dev.sluice.engine.limit.Limit;
import dev.sluice.filters.Pipeline;
import dev.sluice.filters.bandwidth.BandwidthFilter;
import dev.sluice.filters.breaker.BreakerFilter;
import dev.sluice.filters.limit.LimitFilter;
import dev.sluice.filters.reply.RespondGatewayFilterFactory;
import dev.sluice.filters.route.ConfiguredFilter;
import dev.sluice.filters.route.ConfiguredRoutes;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.route.Route;

/**
 * A route as deliveries take it. Limits, breakers and filters of the response apply wherever they stand. Every other filter is a step that must
 * change a request exactly once: either before it was stored or now.
 */
final class DeliveryRoute {
    private static final GatewayFilter NOTE_PASSED = Pipeline.DELIVERY_ADMITTED.route((exchange, chain) -> {
        requireNonNull(contextOf(exchange).delivery()).passedLimits();
        return chain.filter(exchange);
    });

    private static final Pattern CHANGES_PATH = Pattern.compile("StripPrefix|PrefixPath|RewritePath|SetPath");

    /** The outcome must show no more than a forwarded request's response would. */
    private static final Pattern CHANGES_RESPONSE = Pattern.compile("\\w*Response\\w*|SetStatus");

    private final List<ConfiguredFilter> filters;
    private final List<ConfiguredFilter> steps;
    private final Map<List<String>, Route> remainders = new ConcurrentHashMap<>();

    /** It keeps no reference to the route, so that it can be dropped with it. */
    DeliveryRoute(Route route) {
        // A bandwidth limit has applied on the caller's connection.
        this.filters = route.getFilters().stream()
                .filter(ConfiguredFilter.class::isInstance)
                .map(ConfiguredFilter.class::cast)
                .filter(filter -> !(ConfiguredRoutes.unwrapped(filter) instanceof BandwidthFilter))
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

    /** The route that this was made from, without a step for each that was applied: the same, or else one of its kind. */
    Route without(List<String> applied, Route route) {
        return remainders.computeIfAbsent(applied, unseen -> {
            List<ConfiguredFilter> remaining = new ArrayList<>(filters);
            List<String> changed = new ArrayList<>(applied);
            changed.removeIf(definition -> removeFirst(remaining, definition::equals));
            changed.forEach(
                    definition -> removeFirst(remaining, other -> kind(other).equals(kind(definition))));
            List<GatewayFilter> kept = new ArrayList<>(remaining);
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

    /** Whether {@code Respond} answers in place of an upstream. */
    boolean responds() {
        return filters.stream()
                .map(ConfiguredRoutes::unwrapped)
                .anyMatch(RespondGatewayFilterFactory.Responder.class::isInstance);
    }

    private static boolean removeFirst(List<ConfiguredFilter> filters, Predicate<String> definition) {
        return filters.stream()
                .filter(filter -> isStep(filter) && definition.test(filter.definition()))
                .findFirst()
                .map(filters::remove)
                .isPresent();
    }

    private static String kind(String definition) {
        String name = definition.substring(0, definition.indexOf(':'));
        return CHANGES_PATH.matcher(name).matches() ? "path" : name;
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
        GatewayFilter own = ConfiguredRoutes.unwrapped(filter);
        return !(CHANGES_RESPONSE.matcher(filter.name()).matches()
                || own instanceof LimitFilter
                || own instanceof BreakerFilter
                || own instanceof RespondGatewayFilterFactory.Responder);
    }
}
