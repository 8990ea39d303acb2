package dev.sluice.app.routing;

import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR;

import dev.sluice.filters.request.Rejection;
import dev.sluice.filters.request.RequestContext;
import dev.sluice.filters.route.RouteCors;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.config.GlobalCorsProperties;
import org.springframework.cloud.gateway.handler.FilteringWebHandler;
import org.springframework.cloud.gateway.handler.RoutePredicateHandlerMapping;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.env.Environment;
import org.springframework.http.HttpMethod;
import org.springframework.http.HttpStatus;
import org.springframework.web.cors.CorsConfiguration;
import org.springframework.web.cors.reactive.CorsUtils;
import org.springframework.web.cors.reactive.UrlBasedCorsConfigurationSource;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebHandler;
import reactor.core.Fuseable;
import reactor.core.publisher.Mono;

/** Maps requests to routes through a {@link RouteIndex}, and gives each route its own CORS rules. */
public final class RouteMapping extends RoutePredicateHandlerMapping {

    /** In decision mode, a request that matches no route still meets the limits of a route that is spelt like it. */
    private static final Route NO_ROUTE =
            Route.async().id("(no route)").uri("no://op").predicate(any -> true).build();

    private final boolean deciding;
    private final String basePath;
    private final FilteringWebHandler handler;
    private final UrlBasedCorsConfigurationSource globalCors = new UrlBasedCorsConfigurationSource();
    private final boolean hasGlobalCors;
    private volatile RouteIndex index = new RouteIndex(List.of(), "");
    private volatile boolean anyCors;

    RouteMapping(
            FilteringWebHandler handler,
            RouteLocator routes,
            GlobalCorsProperties cors,
            String basePath,
            boolean deciding,
            Environment environment) {
        super(handler, routes, cors, environment);

        this.deciding = deciding;
        this.basePath = basePath;
        this.handler = handler;
        globalCors.setCorsConfigurations(cors.getCorsConfigurations());
        this.hasGlobalCors = !cors.getCorsConfigurations().isEmpty();
        setCorsConfigurationSource(this::corsFor);
    }

    void use(List<Route> routes) {
        anyCors = hasGlobalCors || routes.stream().anyMatch(route -> RouteCors.of(route) != null);
        index = new RouteIndex(routes, basePath);
    }

    /** Routes the request and serves it. */
    public Mono<Void> dispatch(ServerWebExchange exchange) {
        if (anyCors || getApiVersionStrategy() != null || CorsUtils.isPreFlightRequest(exchange.getRequest())) {
            // Spring's part of the mapping, which has nothing to do for other requests.
            return getHandler(exchange)
                    .switchIfEmpty(unmatched(exchange))
                    .flatMap(found -> ((WebHandler) found).handle(exchange));
        }
        Mono<Route> route = index.find(exchange);
        Route known = route instanceof Fuseable.ScalarCallable<?> ? route.block() : null;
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
                ? index.find(asIntended(exchange)).map(route -> choose(route, exchange))
                : Mono.empty();
    }

    private WebHandler choose(Route route, ServerWebExchange exchange) {
        exchange.getAttributes().put(GATEWAY_ROUTE_ATTR, route);
        RequestContext.of(exchange).logEntry().noteRoute(route.getId());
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
                    CorsUtils.isPreFlightRequest(exchange.getRequest()) ? HttpStatus.FORBIDDEN : HttpStatus.NOT_FOUND,
                    "No route matches.");
        });
    }

    @Override
    protected boolean hasCorsConfigurationSource(Object unused) {
        return anyCors;
    }

    /** A preflight is routed as the request that it asks about, so that it matches a route with Method=GET. */
    private static ServerWebExchange asIntended(ServerWebExchange exchange) {
        HttpMethod intended = CorsUtils.isPreFlightRequest(exchange.getRequest())
                ? exchange.getRequest().getHeaders().getAccessControlRequestMethod()
                : null;
        return intended == null
                ? exchange
                : exchange.mutate().request(request -> request.method(intended)).build();
    }

    private @Nullable CorsConfiguration corsFor(ServerWebExchange exchange) {
        CorsConfiguration own = RouteCors.of(exchange.getRequiredAttribute(GATEWAY_ROUTE_ATTR));
        return own != null ? own : globalCors.getCorsConfiguration(exchange);
    }
}
