package dev.sluice.filters.route;

import static java.util.Objects.requireNonNull;

import dev.sluice.filters.config.Args;
import dev.sluice.filters.config.ConfigException;
import dev.sluice.filters.config.Node;
import dev.sluice.filters.config.Problems;
import dev.sluice.filters.config.RawConfig;
import dev.sluice.filters.config.Settings;
import dev.sluice.filters.upstream.Recording;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.springframework.cloud.gateway.event.FilterArgsEvent;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.factory.GatewayFilterFactory;
import org.springframework.cloud.gateway.filter.factory.RetryGatewayFilterFactory;
import org.springframework.cloud.gateway.support.HasRouteId;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.AnnotationAwareOrderComparator;

/** Builds a route's filters, in the stock gateway's order, and joins adjacent limits. */
final class FilterBuilder {
    /** They need the response, or would give one that the asking proxy takes for a yes. */
    private static final Set<String> NOT_FOR_DECISIONS =
            Set.of("ConcurrencyLimit", "BandwidthLimit", "CircuitBreaker", "Respond", "Retry", "LocalResponseCache");

    private final Map<String, GatewayFilterFactory<Object>> factories = new TreeMap<>();
    private final StockBinder binder;
    private final Settings settings;

    private record Built(GatewayFilter filter, int position, boolean isDefault, String definition) {}

    @SuppressWarnings("unchecked") // Each factory is given only the configuration that was bound for it.
    FilterBuilder(List<GatewayFilterFactory<?>> available, StockBinder binder, Settings settings) {
        for (GatewayFilterFactory<?> factory : available) {
            GatewayFilterFactory<?> rival = factories.put(factory.name(), (GatewayFilterFactory<Object>) factory);
            if (rival != null) {
                throw new ConfigException(List.of("two filters are named " + factory.name() + ": "
                        + rival.getClass().getName() + " and "
                        + factory.getClass().getName()));
            }
        }
        this.binder = binder;
        this.settings = settings;
    }

    /** Problems in default filters go to their own subject, so that each is reported once and not for every route. */
    List<GatewayFilter> build(
            RouteDraft route,
            Collection<Node> defaults,
            Problems defaultProblems,
            Collection<Node> own,
            Problems problems) {
        List<Built> built = new ArrayList<>(buildAll(route, defaults, true, defaultProblems));
        built.addAll(buildAll(route, own, false, problems));
        built.sort(Comparator.comparingInt(Built::position));

        List<GatewayFilter> filters = new ArrayList<>(route.helpers());
        for (Built each : joinNeighbours(built)) {
            int order = each.filter() instanceof Ordered ordered ? ordered.getOrder() : each.position();
            filters.add(new ConfiguredFilter(each.filter(), order, each.definition()));
        }
        AnnotationAwareOrderComparator.sort(filters);
        return filters;
    }

    /** Only a filter that the route itself puts between two limits keeps them apart. */
    private static List<Built> joinNeighbours(List<Built> built) {
        List<Built> joined = new ArrayList<>();
        int open = -1;
        for (Built each : built) {
            if (each.filter() instanceof Joinable next && open >= 0) {
                Built first = joined.get(open);
                joined.set(
                        open,
                        new Built(
                                ((Joinable) first.filter()).join(next),
                                first.position(),
                                first.isDefault(),
                                first.definition()));
                continue;
            }
            if (each.filter() instanceof Joinable) {
                open = joined.size();
            } else if (!each.isDefault() && !(each.filter() instanceof Ordered)) {
                open = -1;
            }
            joined.add(each);
        }
        return joined;
    }

    private List<Built> buildAll(RouteDraft route, Collection<Node> entries, boolean isDefault, Problems problems) {
        List<Built> built = new ArrayList<>();
        for (Node entry : entries) {
            GatewayFilter filter = Usage.read(entry, "filter", factories.keySet(), problems)
                    .flatMap(usage -> {
                        Problems own = problems.about(usage.name());
                        return own.attempt(usage.place(), () -> build(route, usage, isDefault, own));
                    })
                    .orElse(SluiceFilterFactory.INVALID);
            built.add(new Built(filter, built.size() + 1, isDefault, ConfiguredFilter.definitionOf(entry)));
        }
        return built;
    }

    private GatewayFilter build(RouteDraft route, Usage usage, boolean isDefault, Problems problems) {
        if (settings.decide() != null && NOT_FOR_DECISIONS.contains(usage.name())) {
            throw new IllegalArgumentException(
                    "cannot work in decision mode, where the gateway never sees or gives the response");
        }
        GatewayFilterFactory<Object> factory = requireNonNull(factories.get(usage.name()));
        if ((Object) factory instanceof SluiceFilterFactory own) {
            Args args = new Args(namedArguments(own, usage, problems), problems);
            GatewayFilter filter = own.apply(new FilterSpec(args, route, isDefault));
            args.reportUnknown("argument");
            return filter;
        }
        Object config =
                binder.bind(factory, usage, problems, properties -> new FilterArgsEvent(this, route.id(), properties));
        if (config instanceof RetryGatewayFilterFactory.RetryConfig) {
            // Given no route id, Retry does not ask for the whole body to be buffered before any limit has run.
            GatewayFilter retry = factory.apply(config);
            return (exchange, chain) -> retry.filter(Recording.replayable(exchange, settings.maxReplayBytes()), chain);
        }
        if (config instanceof HasRouteId needsId) {
            needsId.setRouteId(route.id());
        }
        return factory.apply(config);
    }

    private static Node namedArguments(SluiceFilterFactory factory, Usage usage, Problems problems) {
        if (usage.shortcut() == null) {
            return usage.args();
        }
        List<String> names = factory.shortcutFieldOrder();
        List<String> fields = usage.fields(factory.shortcutEndsInText() ? names.size() : -1);
        usage.checkFields(fields, names, problems);
        Node args = new Node("args", usage.place());
        for (int i = 0; i < Math.min(names.size(), fields.size()); i++) {
            if (!fields.get(i).isEmpty()) {
                args.put(RawConfig.path(names.get(i)), fields.get(i), usage.place());
            }
        }
        return args;
    }
}
