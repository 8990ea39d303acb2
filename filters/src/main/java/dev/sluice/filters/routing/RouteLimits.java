package dev.sluice.filters.routing;

import dev.sluice.engine.limit.Limit;
import dev.sluice.filters.bandwidth.BandwidthFilter;
import dev.sluice.filters.limit.LimitFilter;
import dev.sluice.filters.reply.ReplyWriter;
import dev.sluice.filters.reply.RespondGatewayFilterFactory.Responder;
import dev.sluice.filters.route.ConfiguredFilter;
import dev.sluice.filters.route.ConfiguredRoutes;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.route.Route;

/**
 * The filters with which a route holds requests back: its limits, and a {@code Respond} with a 4xx status.
 *
 * @param workAlone whether they also work on a request that takes another route
 */
public record RouteLimits(List<GatewayFilter> filters, boolean workAlone) {
    /** Filters that are known to change nothing that a key reads. */
    private static final Pattern KEEPS_KEYS = Pattern.compile(
            "\\w*Response\\w*|\\w+Path|StripPrefix|CircuitBreaker|Retry|Request\\w*Size|SecureHeaders|PreserveHostHeader");

    /** All of a route's limits. */
    public static Stream<Limit> limitsOf(Route route) {
        return route.getFilters().stream().map(ConfiguredRoutes::unwrapped).flatMap(RouteLimits::limitsOf);
    }

    static RouteLimits of(Route route) {
        List<GatewayFilter> filters = new ArrayList<>();
        boolean workAlone = true;
        boolean keysMayChange = false;
        for (GatewayFilter entry : route.getFilters()) {
            GatewayFilter filter = ConfiguredRoutes.unwrapped(entry);
            List<Limit> limits = limitsOf(filter).toList();
            for (Limit limit : limits) {
                workAlone &= !(keysMayChange && limit.key().dependsOnFilters());
            }
            if (filter instanceof LimitFilter group) {
                // To forward or to store the request would take it along the other route.
                filters.add(group.withLimits(limits.stream()
                        .map(limit -> limit.enqueues() || limit.onLimit().forwards() ? limit.refusing() : limit)
                        .toList()));
            } else if (!limits.isEmpty()) {
                filters.add(filter);
            } else if (entry instanceof ConfiguredFilter configured && !(filter instanceof Responder)) {
                keysMayChange |= !KEEPS_KEYS.matcher(configured.name()).matches();
            }
        }
        ConfiguredRoutes.filtersOf(route, Responder.class)
                .map(Responder::response)
                .filter(response -> response.status() / 100 == 4)
                .forEach(refusal ->
                        filters.add((exchange, chain) -> ReplyWriter.write(refusal, exchange.getResponse())));
        return new RouteLimits(List.copyOf(filters), workAlone);
    }

    private static Stream<Limit> limitsOf(GatewayFilter filter) {
        if (filter instanceof BandwidthFilter bandwidth) {
            return Stream.of(bandwidth.limit());
        }
        return filter instanceof LimitFilter group ? group.limits().stream() : Stream.empty();
    }
}
