package dev.sluice.filters.upstream;

import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_REQUEST_URL_ATTR;

import dev.sluice.filters.request.NettyResponses;
import dev.sluice.filters.request.Rejection;
import dev.sluice.filters.request.RequestPaths;
import dev.sluice.filters.request.RequestContext;
import java.net.URI;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.Ordered;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Stands just before the filters that call upstreams, and puts each HTTP call under a {@link AttemptTimer}. */
public final class AttemptFilter implements GlobalFilter, Ordered {
    private final RouteTimeouts timeouts;
    private final boolean stockWebSockets;

    /** Without the stock WebSocket filter, a handshake is an HTTP call like any other. */
    public AttemptFilter(RouteTimeouts timeouts, boolean stockWebSockets) {
        this.timeouts = timeouts;
        this.stockWebSockets = stockWebSockets;
    }

    public static boolean isHttp(URI url) {
        return "http".equalsIgnoreCase(url.getScheme()) || "https".equalsIgnoreCase(url.getScheme());
    }

    /** Only a GET without a body can open a WebSocket, and only while its client is there. */
    public static boolean isHandshake(ServerWebExchange exchange) {
        ServerHttpRequest request = exchange.getRequest();
        return asksForWebSocket(request)
                && HttpMethod.GET.equals(request.getMethod())
                && !RequestContext.of(exchange).hasBody(request)
                && NettyResponses.server(exchange.getResponse()) != null;
    }

    @Override
    public int getOrder() {
        return LOWEST_PRECEDENCE - 2;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        URI url = exchange.getRequiredAttribute(GATEWAY_REQUEST_URL_ATTR);
        boolean http = isHttp(url);
        if ((!http && !isWebSocket(url)) || ServerWebExchangeUtils.isAlreadyRouted(exchange)) {
            return chain.filter(exchange);
        }
        if (LoopDetection.isLooping(exchange)) {
            return Mono.error(new Rejection(
                    HttpStatus.LOOP_DETECTED,
                    "A route's uri leads back to the gateway, so the request goes in a circle."));
        }
        if (stockWebSockets && isHandshake(exchange)) {
            // The stock WebSocket filter would change the scheme too, and encode the URL a second time.
            setScheme(exchange, url, "ws");
            return chain.filter(exchange);
        }
        if (!http) {
            if (!isHandshake(exchange)) {
                return Mono.error(new Rejection(HttpStatus.BAD_REQUEST, "This route takes only WebSocket handshakes."));
            }
            setScheme(exchange, url, "http");
        }
        ServerWebExchange call = stockWebSockets ? withoutUpgrade(exchange) : exchange;
        return Mono.create(sink -> new AttemptTimer(call, timeouts, sink).start(chain));
    }

    private static boolean isWebSocket(URI url) {
        return "ws".equalsIgnoreCase(url.getScheme()) || "wss".equalsIgnoreCase(url.getScheme());
    }

    private static boolean asksForWebSocket(ServerHttpRequest request) {
        return "websocket".equalsIgnoreCase(request.getHeaders().getUpgrade());
    }

    /** The stock filter takes any request with that header for a handshake. */
    private static ServerWebExchange withoutUpgrade(ServerWebExchange exchange) {
        return asksForWebSocket(exchange.getRequest())
                ? exchange.mutate()
                        .request(request -> request.headers(headers -> headers.remove(HttpHeaders.UPGRADE)))
                        .build()
                : exchange;
    }

    private static void setScheme(ServerWebExchange exchange, URI url, String plainScheme) {
        boolean tls = "https".equalsIgnoreCase(url.getScheme()) || "wss".equalsIgnoreCase(url.getScheme());
        exchange.getAttributes()
                .put(
                        GATEWAY_REQUEST_URL_ATTR,
                        RequestPaths.atOrigin(url, tls ? plainScheme + "s" : plainScheme, url.getRawAuthority()));
    }
}
