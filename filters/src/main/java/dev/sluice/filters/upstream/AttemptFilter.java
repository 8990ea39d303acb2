package dev.sluice.filters.upstream;

import static java.util.Objects.requireNonNullElse;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_REQUEST_URL_ATTR;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR;

import dev.sluice.filters.request.RequestPaths;
import java.net.URI;
import java.time.Duration;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.Ordered;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Stands just before the filters that call upstreams, and puts each HTTP call under a {@link Watch}. */
public final class AttemptFilter implements GlobalFilter, Ordered {
    private final RouteTimeouts timeouts;

    public AttemptFilter(RouteTimeouts timeouts) {
        this.timeouts = timeouts;
    }

    public static boolean isHttp(URI url) {
        return "http".equalsIgnoreCase(url.getScheme()) || "https".equalsIgnoreCase(url.getScheme());
    }

    @Override
    public int getOrder() {
        return LOWEST_PRECEDENCE - 2;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        URI url = exchange.getRequiredAttribute(GATEWAY_REQUEST_URL_ATTR);
        if (!isHttp(url) || ServerWebExchangeUtils.isAlreadyRouted(exchange)) {
            return chain.filter(exchange);
        }
        if ("websocket".equalsIgnoreCase(exchange.getRequest().getHeaders().getUpgrade())) {
            // The stock WebSocket filter would change the scheme too, and encode the URL a second time.
            String scheme = url.getScheme().equalsIgnoreCase("https") ? "wss" : "ws";
            exchange.getAttributes()
                    .put(GATEWAY_REQUEST_URL_ATTR, RequestPaths.atOrigin(url, scheme, url.getRawAuthority()));
            return chain.filter(exchange);
        }
        Attempts attempts = Attempts.of(exchange);
        Route route = exchange.getRequiredAttribute(GATEWAY_ROUTE_ATTR);
        Duration timeout = requireNonNullElse(attempts.timeout(), timeouts.response(route.getMetadata()));
        return Mono.create(sink -> new Watch(exchange, attempts, timeout, sink).start(chain));
    }
}
