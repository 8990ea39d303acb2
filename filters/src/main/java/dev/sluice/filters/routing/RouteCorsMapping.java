package dev.sluice.filters.routing;

import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR;

import dev.sluice.filters.route.RouteCors;
import java.util.Map;
import org.springframework.cloud.gateway.config.GlobalCorsProperties;
import org.springframework.cloud.gateway.handler.FilteringWebHandler;
import org.springframework.cloud.gateway.handler.RoutePredicateHandlerMapping;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.core.env.Environment;
import org.springframework.web.cors.CorsConfiguration;
import org.springframework.web.cors.reactive.UrlBasedCorsConfigurationSource;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** The stock lookup, but a configured route's CORS rules hold for all its paths and methods, as in the distribution. */
public final class RouteCorsMapping extends RoutePredicateHandlerMapping {
    public RouteCorsMapping(
            FilteringWebHandler handler, RouteLocator routes, GlobalCorsProperties cors, Environment environment) {
        super(handler, routes, cors, environment);
    }

    /** The stock gateway calls this at each refresh, with the global rules and each route's under its first path. */
    @Override
    public void setCorsConfigurations(Map<String, CorsConfiguration> byPath) {
        if (byPath.isEmpty()) {
            super.setCorsConfigurations(byPath);
            return;
        }
        UrlBasedCorsConfigurationSource stock = new UrlBasedCorsConfigurationSource(getPathPatternParser());
        stock.setCorsConfigurations(byPath);
        setCorsConfigurationSource(exchange -> {
            CorsConfiguration own = RouteCors.of(exchange.getRequiredAttribute(GATEWAY_ROUTE_ATTR));
            return own != null ? own : stock.getCorsConfiguration(exchange);
        });
    }

    /** A preflight goes to the route of the request that it asks about, if that has rules to answer it. */
    @Override
    protected Mono<Route> lookupRoute(ServerWebExchange exchange) {
        ServerWebExchange intended = RouteCors.asIntended(exchange);
        if (intended.equals(exchange)) {
            return super.lookupRoute(exchange);
        }
        return super.lookupRoute(intended)
                .filter(route -> RouteCors.of(route) != null)
                .switchIfEmpty(Mono.defer(() -> super.lookupRoute(exchange)));
    }
}
