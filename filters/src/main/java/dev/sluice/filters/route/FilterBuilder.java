package dev.sluice.filters.route;

import static java.util.Objects.requireNonNull;

import dev.sluice.filters.Pipeline;
import dev.sluice.filters.config.Args;
import dev.sluice.filters.config.ConfigException;
import dev.sluice.filters.config.ConfigNode;
import dev.sluice.filters.config.ConfigProblems;
import dev.sluice.filters.config.RawConfig;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.springframework.cloud.gateway.event.FilterArgsEvent;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.factory.GatewayFilterFactory;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.AnnotationAwareOrderComparator;

/** Builds a route's filters, in the stock gateway's order, and joins adjacent limits. */
final class FilterBuilder {
    /** They need the response, or would give one that the asking proxy takes for a yes. */
    private static final Set<String> NOT_FOR_DECISIONS =
            Set.of("ConcurrencyLimit", "BandwidthLimit", "CircuitBreaker", "Respond", "Retry", "LocalResponseCache");

    /** They answer by themselves, so the filters after them may never run. */
    private static final Set<String> ANSWER_EARLY = Set.of("LocalResponseCache", "RedirectTo", "JsonToGrpc");

    private final Map<String, GatewayFilterFactory<Object>> factories = new TreeMap<>();
    private final StockBinder binder;
    private final StockFilters stock;
    private final boolean deciding;

    private record Built(GatewayFilter filter, String name, int position, boolean isDefault, String definition) {
        Built with(GatewayFilter other, int otherPosition) {
            return new Built(other, name, otherPosition, isDefault, definition);
        }
    }

    @SuppressWarnings("unchecked") // Each factory is given only the configuration that was bound for it.
    FilterBuilder(List<GatewayFilterFactory<?>> available, StockBinder binder, StockFilters stock, boolean deciding) {
        for (GatewayFilterFactory<?> factory : available) {
            if (isReplaced(factory, available)) {
                continue;
            }
            GatewayFilterFactory<?> rival = factories.put(factory.name(), (GatewayFilterFactory<Object>) factory);
            if (rival != null) {
                throw new ConfigException(List.of("two filters are named " + factory.name() + ": "
                        + rival.getClass().getName() + " and "
                        + factory.getClass().getName()));
            }
        }
        this.binder = binder;
        this.stock = stock;
        this.deciding = deciding;
    }

    /** A stock factory that has the name of one of Sluice's serves only the host's Java DSL. */
    private static boolean isReplaced(GatewayFilterFactory<?> factory, List<GatewayFilterFactory<?>> available) {
        return factory.getClass().getPackageName().equals(GatewayFilterFactory.class.getPackageName())
                && available.stream()
                        .anyMatch(other -> other instanceof SluiceFilterFactory
                                && other.name().equals(factory.name()));
    }

    /** Problems in default filters go to their own subject, so that each is reported once and not for every route. */
    List<GatewayFilter> build(
            RouteDraft route,
            Collection<ConfigNode> defaults,
            ConfigProblems defaultProblems,
            Collection<ConfigNode> own,
            ConfigProblems problems) {
        List<Built> built =
                interleave(buildAll(route, defaults, true, defaultProblems), buildAll(route, own, false, problems));

        List<GatewayFilter> filters = new ArrayList<>(route.helpers());
        for (Built each : joinNeighbours(built)) {
            int order = each.filter() instanceof Ordered ordered ? ordered.getOrder() : each.position();
            filters.add(new ConfiguredFilter(each.filter(), order, each.name(), each.definition()));
        }
        AnnotationAwareOrderComparator.sort(filters);
        return filters;
    }

    /**
     * By position, as on the stock gateway: the first default filter, the route's first, the second default one and so
     * on. But a filter that answers early waits for the other list, since nobody wrote it before those filters.
     */
    private static List<Built> interleave(List<Built> defaults, List<Built> own) {
        List<Built> delayedOwn = delayFromFirstAnswer(own, defaults.size());
        List<Built> all = new ArrayList<>(delayFromFirstAnswer(defaults, own.size() + defaults.size()));
        all.addAll(delayedOwn);
        all.sort(Comparator.comparingInt(Built::position));
        return all;
    }

    private static List<Built> delayFromFirstAnswer(List<Built> filters, int positions) {
        List<Built> delayed = new ArrayList<>();
        int delay = 0;
        for (Built each : filters) {
            delay = ANSWER_EARLY.contains(each.name()) ? positions : delay;
            delayed.add(each.with(each.filter(), each.position() + delay));
        }
        return delayed;
    }

    /** Only a filter that the route itself puts between two limits keeps them apart. */
    private static List<Built> joinNeighbours(List<Built> built) {
        List<Built> joined = new ArrayList<>();
        int open = -1;
        for (Built each : built) {
            if (each.filter() instanceof JoinableFilter next && open >= 0) {
                Built first = joined.get(open);
                joined.set(open, first.with(((JoinableFilter) first.filter()).join(next), first.position()));
                continue;
            }
            if (each.filter() instanceof JoinableFilter) {
                open = joined.size();
            } else if (!each.isDefault() && !(each.filter() instanceof Ordered)) {
                open = -1;
            }
            joined.add(each);
        }
        return joined;
    }

    private List<Built> buildAll(
            RouteDraft route, Collection<ConfigNode> entries, boolean isDefault, ConfigProblems problems) {
        List<Built> built = new ArrayList<>();
        for (ConfigNode entry : entries) {
            Optional<FilterEntry> read = FilterEntry.read(entry, "filter", factories.keySet(), problems);
            GatewayFilter filter = read.flatMap(usage -> {
                        ConfigProblems own = problems.about(usage.name());
                        return own.attempt(usage.place(), () -> build(route, usage, isDefault, own));
                    })
                    .orElse(SluiceFilterFactory.INVALID);
            String name = read.map(FilterEntry::name).orElse("");
            built.add(new Built(
                    filter,
                    name,
                    Pipeline.ROUTE_FILTERS.order() + built.size(),
                    isDefault,
                    ConfiguredFilter.definitionOf(entry)));
        }
        return built;
    }

    private GatewayFilter build(RouteDraft route, FilterEntry usage, boolean isDefault, ConfigProblems problems) {
        if (deciding && NOT_FOR_DECISIONS.contains(usage.name())) {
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
        return stock.apply(factory, config, route);
    }

    private static ConfigNode namedArguments(SluiceFilterFactory factory, FilterEntry usage, ConfigProblems problems) {
        if (usage.shortcut() == null) {
            return usage.args();
        }
        List<String> names = factory.shortcutFieldOrder();
        List<String> fields = usage.fields(factory.shortcutEndsInText() ? names.size() : -1);
        usage.checkFields(fields, names, problems);
        ConfigNode args = new ConfigNode("args", usage.place());
        for (int i = 0; i < Math.min(names.size(), fields.size()); i++) {
            if (!fields.get(i).isEmpty()) {
                args.put(RawConfig.path(names.get(i)), fields.get(i), usage.place());
            }
        }
        return args;
    }
}
