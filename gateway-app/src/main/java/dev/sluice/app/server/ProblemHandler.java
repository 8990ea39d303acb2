package dev.sluice.app.server;

import static java.util.Objects.requireNonNull;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR;

import dev.sluice.filters.reply.ProblemDetails;
import dev.sluice.filters.request.LogThrottle;
import dev.sluice.filters.upstream.UpstreamException;
import io.netty.channel.Channel;
import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.webflux.error.ErrorWebExceptionHandler;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.core.Ordered;
import org.springframework.core.io.buffer.DataBufferLimitException;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import org.springframework.web.ErrorResponse;
import org.springframework.web.client.HttpStatusCodeException;
import org.springframework.web.server.ResponseStatusException;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.netty.Connection;
import reactor.netty.http.server.HttpServerResponse;

/** Answers every error with a problem body. Only a fault in the gateway itself is logged with a stack trace. */
final class ProblemHandler implements ErrorWebExceptionHandler, Ordered {
    private static final Logger LOG = LoggerFactory.getLogger(ProblemHandler.class);

    private final LogThrottle failingRoutes = new LogThrottle(Duration.ofSeconds(10));

    @Override
    public int getOrder() {
        return -1;
    }

    @Override
    public Mono<Void> handle(ServerWebExchange exchange, Throwable error) {
        HttpServerResponse response = ServerHttpResponseDecorator.getNativeResponse(exchange.getResponse());
        Channel client = ((Connection) response).channel();
        if (error instanceof UpstreamException) {
            logUpstream(exchange, error);
        }
        if (exchange.getResponse().isCommitted() || !client.isActive()) {
            // Ending it any other way would make a broken response look complete.
            client.close();
            return Mono.empty();
        }
        ProblemDetails problem = problem(error);
        if (error instanceof ErrorResponse described) {
            exchange.getResponse().getHeaders().putAll(described.getHeaders());
        }
        if (problem.status().isSameCodeAs(HttpStatus.REQUEST_TIMEOUT)) {
            response.keepAlive(false);
        }
        return problem.write(exchange.getResponse());
    }

    private static ProblemDetails problem(Throwable error) {
        if (error instanceof ResponseStatusException known) {
            return ProblemDetails.of(known.getStatusCode(), known.getReason());
        }
        if (error instanceof HttpStatusCodeException thrown) {
            return ProblemDetails.of(thrown.getStatusCode(), null);
        }
        if (error instanceof DataBufferLimitException) {
            return ProblemDetails.of(HttpStatus.CONTENT_TOO_LARGE, error.getMessage());
        }
        LOG.error("A request failed inside the gateway", error);
        return ProblemDetails.of(HttpStatus.INTERNAL_SERVER_ERROR, null);
    }

    private void logUpstream(ServerWebExchange exchange, Throwable error) {
        String route = exchange.<Route>getRequiredAttribute(GATEWAY_ROUTE_ATTR).getId();
        if (failingRoutes.admits(route)) {
            LOG.warn("Route '{}': {}", route, requireNonNull(error.getCause()).toString());
        }
    }
}
