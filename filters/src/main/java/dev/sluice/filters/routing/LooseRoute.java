package dev.sluice.filters.routing;

import static java.util.stream.Collectors.toSet;

import dev.sluice.engine.request.PathSpellings;
import dev.sluice.filters.request.ExchangeView;
import dev.sluice.filters.route.RoutePredicate;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.http.HttpHeaders;
import org.springframework.http.server.PathContainer;
import org.springframework.util.AntPathMatcher;
import org.springframework.web.util.pattern.PathPattern;
import org.springframework.web.util.pattern.PathPatternParser;

/** A route whose predicates ignore what servers ignore: case, a host's port and final dot, and HEAD for GET. */
final class LooseRoute {
    private static final Pattern PORT = Pattern.compile("\\.?(:(\\d+|\\*+|\\{[^}]*}))?$");
    private static final Pattern VARIABLE = Pattern.compile("\\{\\*?[\\w-]+}");
    private static final PathPatternParser PATHS = new PathPatternParser();
    private static final AntPathMatcher HOSTS = new AntPathMatcher(".");

    static {
        PATHS.setCaseSensitive(false);
        HOSTS.setCaseSensitive(false);
    }

    private final Route route;
    private final RoutePredicate exact;
    private final RouteLimits limits;
    private final List<PathPattern> paths;
    private final List<String> hosts;
    private final Set<String> methods;
    private final List<Set<String>> target;

    LooseRoute(Route route, RoutePredicate exact, String basePath) {
        this.route = route;
        this.exact = exact;
        this.limits = RouteLimits.of(route);
        // Readings have no final slash.
        this.paths = exact.pathPatterns().stream()
                .map(pattern -> ("/" + basePath + "/" + pattern).replaceAll("/+", "/"))
                .map(pattern -> pattern.replaceFirst("(?<=.)/$", ""))
                .distinct()
                .map(PATHS::parse)
                .toList();
        this.hosts = exact.hostPatterns().stream()
                .map(pattern -> PORT.matcher(pattern).replaceFirst(""))
                .toList();
        this.methods = exact.methods().stream().map(LooseRoute::method).collect(toSet());
        this.target = List.of(
                lowerCase(paths.stream().map(PathPattern::getPatternString)), lowerCase(hosts.stream()), methods);
    }

    Route route() {
        return route;
    }

    RouteLimits limits() {
        return limits;
    }

    boolean isLimited() {
        return !limits.filters().isEmpty();
    }

    List<String> pathPatterns() {
        return exact.pathPatterns();
    }

    boolean namesMethods() {
        return !methods.isEmpty();
    }

    boolean namesHosts() {
        return !hosts.isEmpty();
    }

    /** Whether a plainly spelt request could match only loosely, because the patterns have capitals or a port. */
    boolean hasIrregularPatterns() {
        return !hosts.equals(exact.hostPatterns())
                || Stream.concat(exact.pathPatterns().stream(), hosts.stream())
                        .map(pattern -> VARIABLE.matcher(pattern).replaceAll(""))
                        .anyMatch(literal -> !literal.equals(literal.toLowerCase(Locale.ROOT)));
    }

    /** Whether the two differ only in spelling, as routes for GET and for HEAD do. Their author then meant to. */
    boolean hasTargetOf(LooseRoute other) {
        return target.equals(other.target);
    }

    boolean matchesExactly(ExchangeView request) {
        return exact.wouldMatch(route.getId(), request);
    }

    /** The variables that it captures from the request with this method and path; null if it does not match. */
    @Nullable
    Map<String, String> match(String method, PathContainer path, ExchangeView request) {
        Map<String, String> variables = new HashMap<>();
        boolean matches = (methods.isEmpty() || methods.contains(method(method)))
                && matchesPath(path, variables)
                && matchesHost(request.header(HttpHeaders.HOST), variables)
                && exact.othersWouldMatch(route.getId(), request);
        return matches ? variables : null;
    }

    private boolean matchesPath(PathContainer path, Map<String, String> variables) {
        for (PathPattern pattern : paths) {
            PathPattern.PathMatchInfo match = pattern.matchAndExtract(path);
            if (match != null) {
                variables.putAll(match.getUriVariables());
                return true;
            }
        }
        return paths.isEmpty();
    }

    private boolean matchesHost(@Nullable String header, Map<String, String> variables) {
        for (String pattern : hosts) {
            String host = header == null ? "" : PathSpellings.ofHost(header);
            if (HOSTS.match(pattern, host)) {
                variables.putAll(HOSTS.extractUriTemplateVariables(pattern, host));
                return true;
            }
        }
        return hosts.isEmpty();
    }

    static String method(String name) {
        return name.equalsIgnoreCase("HEAD") ? "GET" : name.toUpperCase(Locale.ROOT);
    }

    private static Set<String> lowerCase(Stream<String> patterns) {
        return patterns.map(pattern -> pattern.toLowerCase(Locale.ROOT)).collect(toSet());
    }
}
