package dev.sluice.app.server;

import static java.util.Objects.requireNonNull;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR;

import dev.sluice.engine.reply.ProblemDetails;
import dev.sluice.engine.reply.Response;
import dev.sluice.engine.request.LogThrottle;
import dev.sluice.engine.request.Rejection;
import dev.sluice.filters.internals.NettyAccess;
import dev.sluice.filters.reply.ReplyWriter;
import dev.sluice.filters.upstream.UpstreamException;
import io.netty.channel.Channel;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.webflux.error.ErrorWebExceptionHandler;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.core.annotation.Order;
import org.springframework.core.io.buffer.DataBufferLimitException;
import org.springframework.http.HttpStatus;
import org.springframework.http.HttpStatusCode;
import org.springframework.web.ErrorResponse;
import org.springframework.web.client.HttpStatusCodeException;
import org.springframework.web.server.ResponseStatusException;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.netty.http.server.HttpServerResponse;

/** Answers every error with a problem body. Only a fault in the gateway itself is logged with a stack trace. */
@Order(-1)
final class ProblemHandler implements ErrorWebExceptionHandler {
    private static final Logger LOG = LoggerFactory.getLogger(ProblemHandler.class);

    private final LogThrottle failingRoutes = new LogThrottle(Duration.ofSeconds(10));

    @Override
    public Mono<Void> handle(ServerWebExchange exchange, Throwable error) {
        HttpServerResponse response = requireNonNull(NettyAccess.server(exchange.getResponse()));
        Channel client = NettyAccess.channel(response);
        if (error instanceof UpstreamException) {
            logUpstream(exchange, error);
        }
        if (exchange.getResponse().isCommitted() || !client.isActive()) {
            // Ending it any other way would make a broken response look complete.
            client.close();
            return Mono.empty();
        }
        Response problem = problem(error).toResponse();
        if (error instanceof ErrorResponse described) {
            exchange.getResponse().getHeaders().putAll(described.getHeaders());
        }
        if (problem.status() == HttpStatus.REQUEST_TIMEOUT.value()) {
            response.keepAlive(false);
        }
        return ReplyWriter.write(problem, exchange.getResponse());
    }

    private static ProblemDetails problem(Throwable error) {
        if (error instanceof Rejection own) {
            return ProblemDetails.of(own.status(), own.getMessage());
        }
        if (error instanceof ResponseStatusException known) {
            return ProblemDetails.of(named(known.getStatusCode()), known.getReason());
        }
        if (error instanceof HttpStatusCodeException thrown) {
            return ProblemDetails.of(named(thrown.getStatusCode()), null);
        }
        if (error instanceof DataBufferLimitException) {
            return ProblemDetails.of(Rejection.CONTENT_TOO_LARGE, error.getMessage());
        }
        LOG.error("A request failed inside the gateway", error);
        return ProblemDetails.of(HttpResponseStatus.INTERNAL_SERVER_ERROR, null);
    }

    private static HttpResponseStatus named(HttpStatusCode status) {
        return new HttpResponseStatus(
                status.value(), status instanceof HttpStatus known ? known.getReasonPhrase() : "Error");
    }

    private void logUpstream(ServerWebExchange exchange, Throwable error) {
        String route = exchange.<Route>getRequiredAttribute(GATEWAY_ROUTE_ATTR).getId();
        if (failingRoutes.admits(route)) {
            LOG.warn("Route '{}': {}", route, requireNonNull(error.getCause()).toString());
        }
    }
}
