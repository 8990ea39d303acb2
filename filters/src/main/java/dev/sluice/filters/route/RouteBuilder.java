package dev.sluice.filters.route;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.core.store.CounterId;
import dev.sluice.filters.config.Args;
import dev.sluice.filters.config.ConfigNode;
import dev.sluice.filters.config.ConfigProblems;
import dev.sluice.filters.config.Settings;
import dev.sluice.filters.config.ValueParsers;
import java.net.URI;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.factory.GatewayFilterFactory;
import org.springframework.cloud.gateway.handler.predicate.RoutePredicateFactory;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.ConfigurationService;

/** Builds one route from its entry in the configuration. */
public final class RouteBuilder {
    private static final List<String> SCHEMES =
            List.of("http", "https", "ws", "wss", "lb", "forward", "no", "fn", "stream");
    /** Filters that answer by themselves or choose another URL, so that a route with {@code no://op} is no dead end. */
    private static final Pattern ANSWERING = Pattern.compile(
            "(?i)(Respond|RedirectTo|SetStatus|SetRequestUri|RequestHeaderToRequestUri)\\b.*", Pattern.DOTALL);

    private static final Pattern VARIABLE = Pattern.compile("\\{\\*?([\\w-]+)[}:]");

    private final PredicateBuilder predicates;
    private final FilterBuilder filters;
    private final boolean deciding;
    private final List<Object> events = new ArrayList<>();

    /** The binding service must be this builder's own, since its events are held back. */
    public RouteBuilder(
            List<RoutePredicateFactory<?>> predicateFactories,
            List<GatewayFilterFactory<?>> filterFactories,
            ConfigurationService binding,
            StockFilters stock,
            Settings settings) {
        this.deciding = settings.decide() != null;
        binding.setApplicationEventPublisher(events::add);
        StockBinder binder = new StockBinder(binding);
        this.predicates = new PredicateBuilder(predicateFactories, binder, stock.maxHeldBytes());
        this.filters = new FilterBuilder(filterFactories, binder, stock, deciding);
    }

    /** What binding has announced since the last call. Weights take effect through these, so a failed load must drop them. */
    List<Object> takeEvents() {
        List<Object> taken = List.copyOf(events);
        events.clear();
        return taken;
    }

    /** Empty for a route that is switched off or has no usable uri. */
    Optional<Route> build(
            ConfigNode entry,
            Collection<ConfigNode> defaultFilters,
            SharedStateRegistry sharedState,
            ConfigProblems all) {
        String id = new Args(entry, all).get("id", ValueParsers::notBlank).orElseGet(() -> derivedId(entry));
        ConfigProblems problems = all.about("route '" + id + "'");
        Args args = new Args(entry, problems);
        args.has("id");
        Optional<URI> uri = args.require("uri", RouteBuilder::uri);
        int order = args.get("order", ValueParsers.integer(Integer.MIN_VALUE, Integer.MAX_VALUE))
                .orElse(0);
        Map<String, Object> metadata = args.find("metadata")
                .map(node -> RouteMetadata.read(new Args(node, problems)))
                .orElse(Map.of());
        Collection<ConfigNode> predicateEntries = args.items("predicates");
        Collection<ConfigNode> filterEntries = args.items("filters");
        boolean enabled = args.flag("enabled", true);
        args.reportUnknown("key");
        if (!enabled) {
            return Optional.empty();
        }

        RoutePredicate predicate = predicates.build(id, predicateEntries, problems);
        RouteDraft draft = new RouteDraft(id, metadata, variables(predicateEntries), sharedState);
        List<GatewayFilter> built =
                filters.build(draft, defaultFilters, all.about("default-filters"), filterEntries, problems);
        if (!deciding
                && uri.filter(target -> target.getScheme().equals("no")).isPresent()
                && Stream.concat(defaultFilters.stream(), filterEntries.stream())
                        .noneMatch(RouteBuilder::answers)) {
            args.problem("uri is no://op but no filter responds; add one such as Respond=200,ok");
        }
        return uri.map(target -> Route.async()
                .id(id)
                .uri(target)
                .order(order)
                .metadata(metadata)
                .asyncPredicate(predicate)
                .replaceFilters(built)
                .build());
    }

    private static URI uri(String text) {
        URI uri = URI.create(text.strip());
        String scheme = requireNonNullElse(uri.getScheme(), "").toLowerCase(Locale.ROOT);
        boolean local = List.of("forward", "fn", "stream").contains(scheme);
        if (!SCHEMES.contains(scheme) || (!local && !uri.getSchemeSpecificPart().matches("(\\w+:)?//[^/].*"))) {
            throw new IllegalArgumentException(
                    "'" + text + "' is not an address such as http://host:8080, lb://name or no://op");
        }
        return uri;
    }

    private static boolean answers(ConfigNode filter) {
        ConfigNode name = requireNonNullElse(filter.child("name"), filter);
        return ANSWERING.matcher(String.valueOf(name.value())).matches();
    }

    private static Set<String> variables(Collection<ConfigNode> predicateEntries) {
        Set<String> names = new TreeSet<>();
        for (ConfigNode predicate : predicateEntries) {
            predicate.forEachValue(
                    (path, leaf) -> variablesIn(String.valueOf(leaf.value())).forEach(names::add));
        }
        return names;
    }

    static Stream<String> variablesIn(String pattern) {
        return VARIABLE.matcher(pattern).results().map(variable -> variable.group(1));
    }

    /** The same on every node, so that they share the route's counters. */
    private static String derivedId(ConfigNode entry) {
        List<String> parts = new ArrayList<>();
        for (String key : List.of("uri", "predicates")) {
            Optional.ofNullable(entry.child(key))
                    .ifPresent(node -> node.forEachValue((path, leaf) -> parts.add(String.valueOf(leaf.value()))));
        }
        return "route-"
                + HexFormat.of()
                        .toHexDigits(CounterId.of(parts.toArray(String[]::new)).low())
                        .substring(0, 12);
    }
}
