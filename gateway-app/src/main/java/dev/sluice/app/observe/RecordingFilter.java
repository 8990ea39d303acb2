package dev.sluice.app.observe;

import static java.util.Objects.requireNonNull;

import dev.sluice.filters.request.RequestContext;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;
import org.springframework.core.Ordered;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;
import reactor.netty.Connection;
import reactor.netty.http.server.HttpServerResponse;

/** Records each request on the gateway's own port when it ends. */
final class RecordingFilter implements WebFilter, Ordered {
    private final ApplicationContext gateway;
    private final RequestMeters meters;
    private final @Nullable AccessLog accessLog;

    RecordingFilter(ApplicationContext gateway, RequestMeters meters, @Nullable AccessLog accessLog) {
        this.gateway = gateway;
        this.meters = meters;
        this.accessLog = accessLog;
    }

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE + 2;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
        if (exchange.getApplicationContext() == gateway) {
            RequestContext state = RequestContext.of(exchange);
            long startNanos = System.nanoTime();
            state.atEnd(() -> record(state, exchange.getResponse(), System.nanoTime() - startNanos));
        }
        return chain.filter(exchange);
    }

    private void record(RequestContext state, ServerHttpResponse response, long nanos) {
        HttpServerResponse sent = ServerHttpResponseDecorator.getNativeResponse(response);
        boolean answered =
                response.isCommitted() || ((Connection) sent).channel().isActive();
        int status = answered ? requireNonNull(response.getStatusCode()).value() : 0;
        String routeId = state.logEntry().routeId();
        if (routeId != null) {
            meters.record(routeId, state.logEntry().outcome(), status, nanos);
        }
        if (accessLog != null) {
            accessLog.write(state, status, nanos);
        }
    }
}
