package dev.sluice.filters.upstream;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.engine.reply.StaleStore;
import dev.sluice.engine.request.Rejection;
import dev.sluice.engine.upstream.LoopDetection;
import dev.sluice.filters.internals.NettyAccess;
import dev.sluice.filters.internals.StockRetries;
import dev.sluice.filters.request.ExchangeView;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.net.URI;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.netty.Connection;

/** Stands just before the filters that call upstreams. It times each HTTP call, and records its result. */
public final class AttemptFilter implements GatewayFilter {
    private final RouteTimeouts timeouts;
    private final StaleStore staleStore;
    private final boolean stockWebSockets;

    /** Without the stock WebSocket filter, a handshake is an HTTP call like any other. */
    public AttemptFilter(RouteTimeouts timeouts, StaleStore staleStore, boolean stockWebSockets) {
        this.timeouts = timeouts;
        this.staleStore = staleStore;
        this.stockWebSockets = stockWebSockets;
    }

    /** Only a GET without a body can open a WebSocket, and only while its client is there. */
    public static boolean isHandshake(ExchangeView request) {
        return asksForWebSocket(request)
                && request.method().equals("GET")
                && !request.hasBody()
                && request.context().delivery() == null;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        ExchangeView request = ExchangeView.of(exchange);
        URI url = UpstreamUrls.of(request);
        boolean http = UpstreamUrls.isHttp(url);
        if ((!http && !UpstreamUrls.isWebSocket(url)) || ServerWebExchangeUtils.isAlreadyRouted(exchange)) {
            return chain.filter(exchange);
        }
        if (LoopDetection.isLooping(request.original())) {
            return Mono.error(new Rejection(
                    Rejection.LOOP_DETECTED,
                    "A route's uri leads back to the gateway, so the request goes in a circle."));
        }
        if (stockWebSockets && isHandshake(request)) {
            // The stock WebSocket filter would change the scheme too, and encode the URL a second time.
            UpstreamUrls.setScheme(request, "ws");
            return chain.filter(exchange);
        }
        if (!http) {
            if (!isHandshake(request)) {
                return Mono.error(
                        new Rejection(HttpResponseStatus.BAD_REQUEST, "This route takes only WebSocket handshakes."));
            }
            UpstreamUrls.setScheme(request, "http");
        }
        // The stock filter takes any request with that header for a handshake.
        return timed(stockWebSockets && asksForWebSocket(request) ? withoutUpgrade(exchange) : request, chain);
    }

    private Mono<Void> timed(ExchangeView request, GatewayFilterChain chain) {
        return Mono.create(sink -> {
            boolean hasBody = request.hasBody();
            AttemptTimer timer = new AttemptTimer(
                    request.context(),
                    timeouts,
                    request.route().getMetadata(),
                    sink,
                    nanos -> answered(request, nanos));
            timer.start(hasBody, () -> chain.filter(hasBody ? request.withBody(timer::observed) : request.exchange()));
        });
    }

    private void answered(ExchangeView request, long nanos) {
        ServerHttpResponse response = request.response();
        int status = requireNonNullElse(response.getStatusCode(), HttpStatus.OK).value();
        request.context().noteAnswer(status, response.getHeaders()::getFirst, nanos);
        staleStore.noteAnswer(request.original(), request.method(), status);
        if (status == Rejection.LOOP_DETECTED.code()) {
            // Retries at each pass of a loop would multiply.
            StockRetries.stop(request.attributes());
        }
        Connection stock = NettyAccess.stockUpstream(request.attributes());
        if (stock != null) {
            String type = response.getHeaders().getFirst(HttpHeaders.CONTENT_TYPE);
            stock.addHandlerFirst(new ReadTimeout(timeouts.read(request.route().getMetadata(), type)));
        }
    }

    private static boolean asksForWebSocket(ExchangeView request) {
        return "websocket".equalsIgnoreCase(request.request().getHeaders().getUpgrade());
    }

    private static ExchangeView withoutUpgrade(ServerWebExchange exchange) {
        return ExchangeView.of(exchange.mutate()
                .request(request -> request.headers(headers -> headers.remove(HttpHeaders.UPGRADE)))
                .build());
    }
}
