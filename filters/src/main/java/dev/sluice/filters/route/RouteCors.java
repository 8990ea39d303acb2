package dev.sluice.filters.route;

import dev.sluice.filters.config.Args;
import dev.sluice.filters.config.ValueParsers;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.http.HttpMethod;
import org.springframework.web.cors.CorsConfiguration;
import org.springframework.web.cors.reactive.CorsUtils;
import org.springframework.web.server.ServerWebExchange;

/** The CORS rules in a route's {@code metadata.cors}. */
public final class RouteCors {
    static final String METADATA_KEY = "sluice.cors";

    private RouteCors() {}

    public static @Nullable CorsConfiguration of(Route route) {
        return (CorsConfiguration) route.getMetadata().get(METADATA_KEY);
    }

    static CorsConfiguration read(Args args) {
        CorsConfiguration cors = new CorsConfiguration();
        args.each("allowed-origins", ValueParsers::notBlank).forEach(cors::addAllowedOrigin);
        args.each("allowed-origin-patterns", ValueParsers::notBlank).forEach(cors::addAllowedOriginPattern);
        args.each("allowed-methods", ValueParsers::headerName).forEach(cors::addAllowedMethod);
        args.each("allowed-headers", ValueParsers::headerName).forEach(cors::addAllowedHeader);
        args.each("exposed-headers", ValueParsers::headerName).forEach(cors::addExposedHeader);
        args.get("max-age", ValueParsers.whole(-1, Integer.MAX_VALUE)).ifPresent(cors::setMaxAge);
        if (args.flag("allow-credentials", false)) {
            cors.setAllowCredentials(true);
        }
        args.problems().attempt(args.node().place(), () -> {
            cors.validateAllowCredentials();
            return cors;
        });
        return cors;
    }

    /** A preflight is routed as the request that it asks about, so that it matches a route with Method=GET. */
    public static ServerWebExchange asIntended(ServerWebExchange exchange) {
        HttpMethod intended = CorsUtils.isPreFlightRequest(exchange.getRequest())
                ? exchange.getRequest().getHeaders().getAccessControlRequestMethod()
                : null;
        return intended == null
                ? exchange
                : exchange.mutate().request(request -> request.method(intended)).build();
    }
}
