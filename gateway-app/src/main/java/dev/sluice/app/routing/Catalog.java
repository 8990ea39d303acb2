package dev.sluice.app.routing;

import dev.sluice.filters.breaker.Breaker;
import dev.sluice.filters.breaker.BreakerFilter;
import dev.sluice.filters.limit.Limit;
import dev.sluice.filters.route.ConfiguredRoutes;
import dev.sluice.filters.spelling.RouteLimits;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.springframework.cloud.gateway.route.Route;

/** The limits and breakers on the routes in use. */
public final class Catalog {
    private volatile List<Route> routes = List.of();

    public List<Route> routes() {
        return routes;
    }

    public static Stream<Limit> limitsOf(Route route) {
        return RouteLimits.limitsOf(route);
    }

    /** Each with the ids of its routes. */
    public Map<Breaker, List<String>> breakers() {
        Map<Breaker, List<String>> breakers = new LinkedHashMap<>();
        for (Route route : routes) {
            ConfiguredRoutes.filtersOf(route, BreakerFilter.class)
                    .forEach(filter -> breakers.computeIfAbsent(filter.breaker(), unseen -> new ArrayList<>())
                            .add(route.getId()));
        }
        return breakers;
    }

    void replace(List<Route> current) {
        routes = current;
    }
}
