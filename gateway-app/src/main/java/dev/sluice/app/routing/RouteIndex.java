package dev.sluice.app.routing;

import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_PREDICATE_PATH_CONTAINER_ATTR;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_PREDICATE_ROUTE_ATTR;

import dev.sluice.filters.route.RoutePredicate;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.regex.Pattern;
import org.reactivestreams.Publisher;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.http.server.PathContainer;
import org.springframework.util.StringUtils;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/**
 * Routes in a tree by the literal start of their path patterns. It only narrows the candidates: their own predicates
 * still decide, in the routes' order.
 */
public final class RouteIndex {
    private static final Pattern NOT_LITERAL = Pattern.compile("[*?{]");

    private static final class Branch {
        final Map<String, Branch> children = new HashMap<>();
        final SortedSet<Integer> own = new TreeSet<>();
        List<Route> candidates = List.of();
    }

    private final Branch root = new Branch();

    /** The routes must be in the order in which they are tried. */
    public RouteIndex(List<Route> routes, String basePath) {
        for (int i = 0; i < routes.size(); i++) {
            List<String> patterns =
                    routes.get(i).getPredicate() instanceof RoutePredicate own ? own.pathPatterns() : List.of();
            for (String pattern : patterns.isEmpty() ? List.of("") : patterns) {
                branchFor(basePath + "/" + pattern).own.add(i);
            }
        }
        gather(root, new TreeSet<>(), routes);
    }

    /** The first route that matches; empty if none does. */
    public Mono<Route> find(ServerWebExchange exchange) {
        PathContainer path = exchange.getRequest().getPath();
        exchange.getAttributes().put(GATEWAY_PREDICATE_PATH_CONTAINER_ATTR, path);
        Branch branch = root;
        for (PathContainer.Element element : path.elements()) {
            if (element instanceof PathContainer.PathSegment segment) {
                Branch next = branch.children.get(segment.valueToMatch());
                if (next == null) {
                    break;
                }
                branch = next;
            }
        }
        return firstMatch(branch.candidates, 0, exchange);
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

    private Branch branchFor(String pattern) {
        Branch branch = root;
        for (String segment : StringUtils.tokenizeToStringArray(pattern, "/", false, true)) {
            if (NOT_LITERAL.matcher(segment).find()) {
                break;
            }
            branch = branch.children.computeIfAbsent(segment, literal -> new Branch());
        }
        return branch;
    }

    private static void gather(Branch branch, SortedSet<Integer> inherited, List<Route> routes) {
        branch.own.addAll(inherited);
        branch.candidates = branch.own.stream().map(routes::get).toList();
        branch.children.values().forEach(child -> gather(child, branch.own, routes));
        branch.own.clear();
    }
}
