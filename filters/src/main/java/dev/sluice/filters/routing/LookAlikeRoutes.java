package dev.sluice.filters.routing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.sluice.engine.request.PathSpellings;
import dev.sluice.filters.request.ExchangeView;
import dev.sluice.filters.route.RoutePredicate;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.server.PathContainer;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.web.util.UriUtils;

/** Finds the limited routes that a request misses only by its spelling. */
public final class LookAlikeRoutes {

    /** A look-alike route, with the variables that its patterns capture from the request. */
    public record Match(Route route, RouteLimits limits, Map<String, String> variables) {}

    /** Rails, Laravel and others take a POST for the method that one of these names. */
    private static final List<String> METHOD_OVERRIDES =
            List.of("X-HTTP-Method-Override", "X-HTTP-Method", "X-Method-Override");

    private final Map<String, LooseRoute> byId = new HashMap<>();
    private final PathIndex<LooseRoute> all;
    private final @Nullable PathIndex<LooseRoute> irregular;
    private final boolean anyLimited;
    private final boolean anyLimitedHost;
    private final boolean anyLimitedMethod;

    /** The routes must be in the order in which they are tried. */
    LookAlikeRoutes(List<Route> routes, String basePath) {
        List<LooseRoute> loose = new ArrayList<>();
        for (Route route : routes) {
            if (route.getPredicate() instanceof RoutePredicate exact) {
                loose.add(new LooseRoute(route, exact, basePath));
            }
        }
        loose.forEach(route -> byId.putIfAbsent(route.route().getId(), route));
        List<LooseRoute> limited = loose.stream().filter(LooseRoute::isLimited).toList();
        List<LooseRoute> oddlySpelt =
                limited.stream().filter(LooseRoute::hasIrregularPatterns).toList();
        this.all = index(loose, basePath);
        this.irregular = oddlySpelt.isEmpty() ? null : index(oddlySpelt, basePath);
        this.anyLimited = !limited.isEmpty();
        this.anyLimitedHost = limited.stream().anyMatch(LooseRoute::namesHosts);
        this.anyLimitedMethod = limited.stream().anyMatch(LooseRoute::namesMethods);
    }

    /** The look-alikes of a request, as it was routed, that takes the route with this id. */
    public List<Match> find(ExchangeView routed, String routeId) {
        if (!anyLimited) {
            return List.of();
        }
        ServerHttpRequest request = routed.request();
        String unresolved = routed.context().unresolvedPath();
        List<String> otherMethods = anyLimitedMethod ? otherMethods(request) : List.of();
        if (unresolved == null && otherMethods.isEmpty() && isPlain(request)) {
            return List.of();
        }

        List<String> methods = new ArrayList<>(otherMethods);
        methods.add(request.getMethod().name());
        Map<String, Match> matches = new LinkedHashMap<>(2);
        for (PathContainer path : readings(request, unresolved)) {
            for (String method : methods) {
                Match match = firstLimited(method, path, routed, byId.get(routeId));
                if (match != null) {
                    matches.putIfAbsent(match.route().getId(), match);
                }
            }
        }
        return List.copyOf(matches.values());
    }

    private boolean isPlain(ServerHttpRequest request) {
        return PathSpellings.isPlain(request.getPath().value())
                && !(anyLimitedHost && isOddHost(request.getHeaders().getFirst(HttpHeaders.HOST)))
                && (irregular == null || irregular.candidates(request.getPath()).isEmpty());
    }

    private static List<String> otherMethods(ServerHttpRequest request) {
        if (!HttpMethod.POST.equals(request.getMethod())) {
            String loose = LooseRoute.method(request.getMethod().name());
            return loose.equals(request.getMethod().name()) ? List.of() : List.of(loose);
        }
        List<String> named = new ArrayList<>(0);
        for (String header : METHOD_OVERRIDES) {
            String method = request.getHeaders().getFirst(header);
            if (method != null) {
                named.add(method);
            }
        }
        return named;
    }

    private static boolean isOddHost(@Nullable String header) {
        return header != null && !header.equals(PathSpellings.ofHost(header));
    }

    private static List<PathContainer> readings(ServerHttpRequest request, @Nullable String unresolved) {
        String path = request.getPath().value();
        if (unresolved == null && PathSpellings.isPlainButForCase(path)) {
            return List.of(request.getPath());
        }
        Set<List<String>> readings = new LinkedHashSet<>(PathSpellings.readings(path));
        if (unresolved != null) {
            readings.addAll(PathSpellings.readings(unresolved));
        }
        return readings.stream()
                .map(segments -> segments.stream()
                        .map(segment -> UriUtils.encode(segment, UTF_8))
                        .collect(joining("/", "/", "")))
                .map(PathContainer::parsePath)
                .toList();
    }

    /** It passes over routes without limits, since a less lenient server would not take the request for theirs. */
    private @Nullable Match firstLimited(
            String method, PathContainer path, ExchangeView request, @Nullable LooseRoute taken) {
        for (LooseRoute candidate : all.candidates(path)) {
            boolean isTaken = taken != null && candidate.hasTargetOf(taken);
            Map<String, String> variables =
                    isTaken || candidate.isLimited() ? candidate.match(method, path, request) : null;
            if (variables != null && isTaken) {
                return null;
            }
            // A route that matches as it is was passed over on purpose, by the order of the routes.
            if (variables != null && !candidate.matchesExactly(request)) {
                return new Match(candidate.route(), candidate.limits(), variables);
            }
        }
        return null;
    }

    private static PathIndex<LooseRoute> index(List<LooseRoute> routes, String basePath) {
        return new PathIndex<>(routes, LooseRoute::pathPatterns, basePath, name -> name.toLowerCase(Locale.ROOT));
    }
}
