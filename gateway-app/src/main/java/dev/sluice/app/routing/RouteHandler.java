package dev.sluice.app.routing;

import static dev.sluice.filters.request.ExchangeView.contextOf;
import static java.util.Objects.requireNonNull;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import dev.sluice.app.internals.EagerFilters;
import dev.sluice.engine.request.Rejection;
import dev.sluice.filters.request.MonoThen;
import dev.sluice.filters.route.ConfiguredRoutes;
import java.util.List;
import org.springframework.cloud.gateway.event.RefreshRoutesEvent;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.handler.FilteringWebHandler;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Runs a route's filters through a chain that is sorted and linked once. */
final class RouteHandler extends FilteringWebHandler {

    /** Routes with {@code uri: forward:/path} can send a request round in a circle. */
    private static final int MAX_HOPS = 16;

    /** By identity, and dropped with the route. */
    private final LoadingCache<Route, GatewayFilterChain> chains =
            Caffeine.newBuilder().weakKeys().executor(Runnable::run).build(this::link);

    RouteHandler(List<GlobalFilter> globalFilters) {
        super(globalFilters, false);
    }

    @Override
    public Mono<Void> handle(ServerWebExchange exchange) {
        Route route = exchange.getRequiredAttribute(GATEWAY_ROUTE_ATTR);
        if (route.getUri().getScheme().equals("forward") && contextOf(exchange).visit(this) > MAX_HOPS) {
            return Mono.error(new Rejection(Rejection.LOOP_DETECTED, "Routes forward this request in a circle."));
        }
        return requireNonNull(chains.get(route)).filter(exchange);
    }

    /** A weak key alone would hold the old filters until the cache is next used after a collection. */
    @Override
    public void onApplicationEvent(RefreshRoutesEvent refresh) {
        chains.invalidateAll();
    }

    private GatewayFilterChain link(Route route) {
        List<GatewayFilter> filters = getAllFilters(route);
        GatewayFilterChain chain = exchange -> Mono.empty();
        for (int i = filters.size() - 1; i >= 0; i--) {
            GatewayFilter filter = ConfiguredRoutes.unwrapped(filters.get(i));
            GatewayFilterChain next = chain;
            GatewayFilterChain rest =
                    EagerFilters.includes(filter) ? next : exchange -> Mono.defer(() -> next.filter(exchange));
            chain = exchange -> MonoThen.now(() -> filter.filter(exchange, rest));
        }
        return chain;
    }
}
