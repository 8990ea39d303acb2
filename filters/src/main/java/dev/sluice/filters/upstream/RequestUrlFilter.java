package dev.sluice.filters.upstream;

import static java.util.Objects.requireNonNullElse;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_REQUEST_URL_ATTR;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_SCHEME_PREFIX_ATTR;

import dev.sluice.filters.request.RequestPaths;
import java.net.URI;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.filter.RouteToRequestUrlFilter;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.core.Ordered;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Replaces the stock RouteToRequestUrlFilter, which encodes some paths and queries a second time. */
public final class RequestUrlFilter implements GlobalFilter, Ordered {
    @Override
    public int getOrder() {
        return RouteToRequestUrlFilter.ROUTE_TO_URL_FILTER_ORDER;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        URI target = exchange.<Route>getRequiredAttribute(GATEWAY_ROUTE_ATTR).getUri();
        if (target.isOpaque() && target.getSchemeSpecificPart().contains("://")) {
            exchange.getAttributes().put(GATEWAY_SCHEME_PREFIX_ATTR, target.getScheme());
            target = URI.create(target.getSchemeSpecificPart());
        }
        exchange.getAttributes()
                .put(
                        GATEWAY_REQUEST_URL_ATTR,
                        RequestPaths.atOrigin(
                                exchange.getRequest().getURI(),
                                target.getScheme(),
                                requireNonNullElse(target.getRawAuthority(), "")));
        return chain.filter(exchange);
    }
}
