package dev.sluice.filters.route;

import static java.util.Objects.requireNonNull;

import dev.sluice.engine.request.PathSpellings;
import dev.sluice.filters.config.ConfigNode;
import dev.sluice.filters.config.ConfigProblems;
import dev.sluice.filters.internals.ReadyValues;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.reactivestreams.Publisher;
import org.springframework.cloud.gateway.event.PredicateArgsEvent;
import org.springframework.cloud.gateway.handler.AsyncPredicate;
import org.springframework.cloud.gateway.handler.predicate.HostRoutePredicateFactory;
import org.springframework.cloud.gateway.handler.predicate.MethodRoutePredicateFactory;
import org.springframework.cloud.gateway.handler.predicate.PathRoutePredicateFactory;
import org.springframework.cloud.gateway.handler.predicate.ReadBodyRoutePredicateFactory;
import org.springframework.cloud.gateway.handler.predicate.RemoteAddrRoutePredicateFactory;
import org.springframework.cloud.gateway.handler.predicate.RoutePredicateFactory;
import org.springframework.cloud.gateway.handler.predicate.XForwardedRemoteAddrRoutePredicateFactory;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.cloud.gateway.support.Visitor;
import org.springframework.http.HttpMethod;
import org.springframework.web.server.ServerWebExchange;

/** Builds a route's predicates with the stock factories. */
final class PredicateBuilder {
    private final Map<String, RoutePredicateFactory<Object>> factories = new TreeMap<>();
    private final StockBinder binder;
    private final long maxHeldBytes;

    private record Built(Object config, AsyncPredicate<ServerWebExchange> predicate) {}

    /** A stock predicate that is asked in another way, and still describes itself. */
    private record Adapted(AsyncPredicate<ServerWebExchange> stock, AsyncPredicate<ServerWebExchange> test)
            implements AsyncPredicate<ServerWebExchange> {
        @Override
        public Publisher<Boolean> apply(ServerWebExchange exchange) {
            return test.apply(exchange);
        }

        @Override
        public void accept(Visitor visitor) {
            stock.accept(visitor);
        }
    }

    @SuppressWarnings("unchecked") // Each factory is given only the configuration that was bound for it.
    PredicateBuilder(List<RoutePredicateFactory<?>> available, StockBinder binder, long maxHeldBytes) {
        available.forEach(factory -> factories.put(factory.name(), (RoutePredicateFactory<Object>) factory));
        this.binder = binder;
        this.maxHeldBytes = maxHeldBytes;
    }

    RoutePredicate build(String routeId, Collection<ConfigNode> entries, ConfigProblems problems) {
        List<Built> all = new ArrayList<>();
        for (ConfigNode entry : entries) {
            FilterEntry.read(entry, "predicate", factories.keySet(), problems)
                    .flatMap(usage -> {
                        ConfigProblems own = problems.about(usage.name());
                        return own.attempt(usage.place(), () -> build(routeId, usage, own));
                    })
                    .ifPresent(all::add);
        }
        List<String> paths = new ArrayList<>();
        List<String> hosts = new ArrayList<>();
        List<String> methods = new ArrayList<>();
        List<AsyncPredicate<ServerWebExchange>> others = new ArrayList<>();
        for (Built each : all) {
            if (each.config() instanceof PathRoutePredicateFactory.Config path) {
                paths.addAll(path.getPatterns());
            } else if (each.config() instanceof HostRoutePredicateFactory.Config host) {
                hosts.addAll(host.getPatterns());
            } else if (each.config() instanceof MethodRoutePredicateFactory.Config method) {
                Stream.of(method.getMethods()).map(HttpMethod::name).forEach(methods::add);
            } else {
                others.add(each.predicate());
            }
        }
        return new RoutePredicate(all.stream().map(Built::predicate).toList(), paths, hosts, methods, others);
    }

    private Built build(String routeId, FilterEntry usage, ConfigProblems problems) {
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
        }
        return new Built(config, predicate(factory, config));
    }

    private AsyncPredicate<ServerWebExchange> predicate(RoutePredicateFactory<Object> factory, Object config) {
        if (config instanceof XForwardedRemoteAddrRoutePredicateFactory.Config forwarded) {
            // The edge has found the client, in a way that the client cannot influence.
            return byAddress(new RemoteAddrRoutePredicateFactory.Config().setSources(forwarded.getSources()));
        }
        if (config instanceof RemoteAddrRoutePredicateFactory.Config addresses) {
            return byAddress(addresses);
        }
        AsyncPredicate<ServerWebExchange> stock = factory.applyAsync(config);
        if (config instanceof HostRoutePredicateFactory.Config hosts) {
            List<String> variables = hosts.getPatterns().stream()
                    .flatMap(RouteBuilder::variablesIn)
                    .toList();
            return variables.isEmpty() ? stock : new Adapted(stock, exchange -> matchHost(stock, variables, exchange));
        }
        return config instanceof ReadBodyRoutePredicateFactory.Config
                ? new Adapted(stock, exchange -> stock.apply(BodyLimits.holdRequest(exchange, maxHeldBytes)))
                : stock;
    }

    /** What a host pattern captures may be a key, so another case or port must not make it another value. */
    private static Publisher<Boolean> matchHost(
            AsyncPredicate<ServerWebExchange> stock, List<String> variables, ServerWebExchange exchange) {
        Publisher<Boolean> answer = stock.apply(exchange);
        if (Objects.equals(ReadyValues.of(answer), true)) {
            Map<String, String> captured = new HashMap<>(ServerWebExchangeUtils.getUriTemplateVariables(exchange));
            variables.forEach(name -> captured.computeIfPresent(name, (same, value) -> PathSpellings.ofHost(value)));
            ServerWebExchangeUtils.putUriTemplateVariables(exchange, captured);
        }
        return answer;
    }

    /** The stock predicate gives a single address 32 bits, which for IPv6 is a whole provider's network. */
    private static AsyncPredicate<ServerWebExchange> byAddress(RemoteAddrRoutePredicateFactory.Config config) {
        config.setSources(config.getSources().stream()
                .map(source -> source.contains(":") && !source.contains("/") ? source + "/128" : source)
                .toList());
        return new RemoteAddrRoutePredicateFactory().applyAsync(config);
    }

    /** The stock predicate accepts matchTrailingSlash but does nothing with it. */
    private static Stream<String> withAndWithoutSlash(String pattern) {
        if (pattern.equals("/") || pattern.endsWith("/**") || pattern.matches(".*\\{\\*\\w+}")) {
            return Stream.of(pattern);
        }
        return Stream.of(pattern, pattern.endsWith("/") ? pattern.substring(0, pattern.length() - 1) : pattern + "/");
    }
}
