package dev.sluice.filters.route;

import dev.sluice.filters.config.Args;
import dev.sluice.filters.config.ConfigException;
import dev.sluice.filters.config.ConfigNode;
import dev.sluice.filters.config.ConfigProblems;
import dev.sluice.filters.config.GatewayKeys;
import dev.sluice.filters.config.RawConfig;
import dev.sluice.filters.config.Settings;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.cloud.gateway.event.PredicateArgsEvent;
import org.springframework.cloud.gateway.event.RouteDeletedEvent;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.OrderedGatewayFilter;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.route.RouteDefinition;
import org.springframework.cloud.gateway.route.RouteDefinitionLocator;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.context.ApplicationEventPublisher;
import reactor.core.publisher.Flux;

/** Takes the place of the stock RouteDefinitionRouteLocator: the configuration's routes, then those from other sources. */
public final class ConfiguredRoutes implements RouteLocator {
    private static final Logger LOG = LoggerFactory.getLogger(ConfiguredRoutes.class);

    /** A route of the configuration, as a host application sees it among the definitions. It is not built again. */
    public static final class Listed extends RouteDefinition {}

    private record Loaded(
            List<Route> routes,
            Collection<ConfigNode> defaultFilters,
            SharedStateRegistry sharedState,
            Map<String, Optional<Route>> defined) {}

    private final RouteBuilder builder;
    private final RouteDefinitionLocator definitions;
    private final ApplicationEventPublisher publisher;
    private final Map<String, Map<String, Object>> weights = new HashMap<>();
    private volatile Loaded loaded;

    /** Throws {@link ConfigException} with every problem in the configuration. */
    public ConfiguredRoutes(
            RouteBuilder builder,
            RouteDefinitionLocator definitions,
            ApplicationEventPublisher publisher,
            RawConfig config) {
        this.publisher = publisher;
        this.builder = builder;
        this.definitions = definitions;
        this.loaded = load(config, null);
    }

    /** Takes all the routes of this configuration, or throws and keeps the present ones. */
    public synchronized void reload(RawConfig config) {
        loaded = load(config, loaded.sharedState());
    }

    /** The routes that stand in the configuration, in the order in which they are tried. */
    public List<Route> configured() {
        return loaded.routes();
    }

    @Override
    public Flux<Route> getRoutes() {
        return Flux.defer(() -> Flux.fromIterable(configured()))
                .concatWith(definitions.getRouteDefinitions().collectList().flatMapIterable(this::build));
    }

    /** A route's own filters of one type, in order. */
    public static <T> Stream<T> filtersOf(Route route, Class<T> type) {
        return route.getFilters().stream()
                .map(ConfiguredRoutes::unwrapped)
                .filter(type::isInstance)
                .map(type::cast);
    }

    /** A filter without the wrappers that give it its position. */
    public static GatewayFilter unwrapped(GatewayFilter filter) {
        return filter instanceof OrderedGatewayFilter ordered ? unwrapped(ordered.getDelegate()) : filter;
    }

    private Loaded load(RawConfig config, @Nullable SharedStateRegistry previous) {
        ConfigProblems problems = new ConfigProblems();
        Settings.read(config, problems);
        GatewayKeys.check(config, problems);
        SharedStateRegistry sharedState = new SharedStateRegistry(config, previous);
        Collection<ConfigNode> defaultFilters = list(config, GatewayKeys.DEFAULT_FILTERS, problems);
        Map<String, Route> routes = new LinkedHashMap<>();
        for (ConfigNode entry : list(config, GatewayKeys.ROUTES, problems)) {
            builder.build(entry, defaultFilters, sharedState, problems).ifPresent(route -> {
                if (routes.putIfAbsent(route.getId(), route) != null) {
                    problems.add(entry.place(), "route '" + route.getId() + "': another route has the same id");
                }
            });
        }
        List<Object> events = builder.takeEvents();
        problems.throwIfAny();
        dropChangedWeights(events);
        events.forEach(publisher::publishEvent);
        return new Loaded(
                routes.values().stream()
                        .sorted(Comparator.comparingInt(Route::getOrder))
                        .toList(),
                defaultFilters,
                sharedState,
                new HashMap<>());
    }

    /** The stock Weight predicate would go on sending a share of the traffic to a route that has left its group. */
    private void dropChangedWeights(List<Object> events) {
        Map<String, Map<String, Object>> earlier = Map.copyOf(weights);
        weights.clear();
        for (Object event : events) {
            if (event instanceof PredicateArgsEvent predicate
                    && predicate.getArgs().containsKey("weight.group")) {
                weights.put(predicate.getRouteId(), predicate.getArgs());
            }
        }
        earlier.forEach((routeId, weight) -> {
            if (!Objects.equals(
                    weight.get("weight.group"),
                    weights.getOrDefault(routeId, Map.of()).get("weight.group"))) {
                publisher.publishEvent(new RouteDeletedEvent(this, routeId));
            }
        });
    }

    private static Collection<ConfigNode> list(RawConfig config, String key, ConfigProblems problems) {
        return config.first(key).map(node -> Args.itemsOf(node, problems)).orElse(List.of());
    }

    /**
     * Discovery repeats its definitions on every heartbeat, so each is built once. It is known by a digest, since its
     * owner may change it in place.
     */
    private synchronized List<Route> build(List<RouteDefinition> current) {
        Map<String, ConfigNode> entries = new LinkedHashMap<>();
        current.stream()
                .filter(definition -> !(definition instanceof Listed))
                .map(DefinitionNodes::of)
                .forEach(entry -> entries.put(ConfiguredFilter.definitionOf(entry), entry));
        Map<String, Optional<Route>> defined = loaded.defined();
        if (!defined.keySet().equals(entries.keySet())) {
            Set<String> gone = new HashSet<>(defined.keySet());
            gone.removeAll(entries.keySet());
            loaded.sharedState().release(gone);
            // One that was left out may have conflicted with one that has changed.
            defined.entrySet()
                    .removeIf(each ->
                            gone.contains(each.getKey()) || each.getValue().isEmpty());
            entries.forEach((digest, entry) -> defined.computeIfAbsent(digest, absent -> build(digest, entry)));
        }
        loaded.sharedState().dropUnclaimed();
        return entries.keySet().stream()
                .map(defined::get)
                .flatMap(Optional::stream)
                .toList();
    }

    private Optional<Route> build(String digest, ConfigNode entry) {
        ConfigProblems problems = new ConfigProblems();
        loaded.sharedState().holdFor(digest);
        Optional<Route> route = builder.build(entry, loaded.defaultFilters(), loaded.sharedState(), problems);
        List<Object> events = builder.takeEvents();
        if (!problems.isEmpty()) {
            problems.lines().forEach(problem -> LOG.error("A route is left out: {}", problem));
            loaded.sharedState().release(Set.of(digest));
            return Optional.empty();
        }
        events.forEach(publisher::publishEvent);
        return route;
    }
}
