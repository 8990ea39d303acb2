package dev.sluice.app.routing;

import static dev.sluice.filters.request.ExchangeView.contextOf;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR;

import dev.sluice.engine.request.Rejection;
import dev.sluice.filters.internals.ReadyValues;
import dev.sluice.filters.request.ExchangeView;
import dev.sluice.filters.route.RouteCors;
import dev.sluice.filters.routing.CurrentRoutes;
import dev.sluice.filters.routing.RouteTable;
import io.netty.handler.codec.http.HttpResponseStatus;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.config.GlobalCorsProperties;
import org.springframework.cloud.gateway.handler.FilteringWebHandler;
import org.springframework.cloud.gateway.handler.RoutePredicateHandlerMapping;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.env.Environment;
import org.springframework.web.cors.CorsConfiguration;
import org.springframework.web.cors.reactive.CorsUtils;
import org.springframework.web.cors.reactive.UrlBasedCorsConfigurationSource;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebHandler;
import reactor.core.publisher.Mono;

/** Maps requests to routes through a {@link RouteTable}, and gives each route its own CORS rules. */
public final class RouteMapping extends RoutePredicateHandlerMapping {

    /** In decision mode, a request that matches no route still meets the limits of a route that is spelt like it. */
    private static final Route NO_ROUTE =
            Route.async().id("(no route)").uri("no://op").predicate(any -> true).build();

    private final boolean deciding;
    private final CurrentRoutes current;
    private final FilteringWebHandler handler;
    private final UrlBasedCorsConfigurationSource globalCors = new UrlBasedCorsConfigurationSource();
    private final boolean hasGlobalCors;

    RouteMapping(
            FilteringWebHandler handler,
            RouteLocator routes,
            GlobalCorsProperties cors,
            CurrentRoutes current,
            boolean deciding,
            Environment environment) {
        super(handler, routes, cors, environment);

        this.deciding = deciding;
        this.current = current;
        this.handler = handler;
        globalCors.setCorsConfigurations(cors.getCorsConfigurations());
        this.hasGlobalCors = !cors.getCorsConfigurations().isEmpty();
        setCorsConfigurationSource(this::corsFor);
    }

    /** Routes the request and serves it. */
    public Mono<Void> dispatch(ServerWebExchange exchange) {
        if (anyCors() || getApiVersionStrategy() != null || CorsUtils.isPreFlightRequest(exchange.getRequest())) {
            // Spring's part of the mapping, which has nothing to do for other requests.
            return getHandler(exchange)
                    .switchIfEmpty(unmatched(exchange))
                    .flatMap(found -> ((WebHandler) found).handle(exchange));
        }
        Mono<Route> route = current.table().find(ExchangeView.of(exchange));
        Route known = ReadyValues.of(route);
        return known != null
                ? choose(known, exchange).handle(exchange)
                : route.map(found -> choose(found, exchange))
                        .switchIfEmpty(unmatched(exchange))
                        .flatMap(found -> found.handle(exchange));
    }

    @Override
    protected Mono<?> getHandlerInternal(ServerWebExchange exchange) {
        // The admin port's context inherits this mapping.
        return exchange.getApplicationContext() == getApplicationContext()
                ? current.table()
                        .find(ExchangeView.of(RouteCors.asIntended(exchange)))
                        .map(route -> choose(route, exchange))
                : Mono.empty();
    }

    private WebHandler choose(Route route, ServerWebExchange exchange) {
        exchange.getAttributes().put(GATEWAY_ROUTE_ATTR, route);
        contextOf(exchange).logEntry().noteRoute(route.getId());
        return handler;
    }

    private Mono<WebHandler> unmatched(ServerWebExchange exchange) {
        if (deciding) {
            return Mono.fromSupplier(() -> {
                exchange.getAttributes().put(GATEWAY_ROUTE_ATTR, NO_ROUTE);
                return handler;
            });
        }
        return Mono.error(() -> {
            ServerWebExchangeUtils.clearCachedRequestBody(exchange);
            return new Rejection(
                    CorsUtils.isPreFlightRequest(exchange.getRequest())
                            ? HttpResponseStatus.FORBIDDEN
                            : HttpResponseStatus.NOT_FOUND,
                    "No route matches.");
        });
    }

    @Override
    protected boolean hasCorsConfigurationSource(Object unused) {
        return anyCors();
    }

    private boolean anyCors() {
        return hasGlobalCors || current.table().hasCors();
    }

    private @Nullable CorsConfiguration corsFor(ServerWebExchange exchange) {
        CorsConfiguration own = RouteCors.of(exchange.getRequiredAttribute(GATEWAY_ROUTE_ATTR));
        return own != null ? own : globalCors.getCorsConfiguration(exchange);
    }
}
