package dev.sluice.filters.routing;

import static java.util.Objects.requireNonNullElse;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.URI_TEMPLATE_VARIABLES_ATTRIBUTE;

import dev.sluice.engine.RequestContext;
import dev.sluice.engine.limit.Limit;
import dev.sluice.engine.queue.Enqueuer;
import dev.sluice.engine.request.Rejection;
import dev.sluice.filters.request.ExchangeView;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.List;
import java.util.Map;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/**
 * Takes a request through the limits of its {@linkplain LookAlikeRoutes look-alike routes}, and then through its own route.
 * Sending it along the other route instead would hand that route's filters a path that they were not written for.
 */
public final class LookAlikeLimitsFilter implements GatewayFilter {
    private final CurrentRoutes routes;

    public LookAlikeLimitsFilter(CurrentRoutes routes) {
        this.routes = routes;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        ExchangeView request = ExchangeView.of(exchange);
        RequestContext context = request.context();
        String firstRoute =
                requireNonNullElse(context.logEntry().routeId(), request.route().getId());
        List<LookAlikeRoutes.Match> matches = routes.table().lookAlikes().find(request.original(), firstRoute);
        // A fallback and a delivery from the queue come through here again.
        if (matches.isEmpty() || context.delivery() != null || !context.isFirstVisit(this)) {
            return chain.filter(exchange);
        }
        Map<String, String> own = request.pathVariables();
        GatewayFilterChain rest = withVariables(own, chain);
        for (LookAlikeRoutes.Match match : matches) {
            context.logEntry().noteRoute(match.route().getId());
            if (!match.limits().workAlone()
                    || mayBeQueued(request, request.route())
                    || mayBeQueued(request, match.route())) {
                return Mono.error(new Rejection(
                        HttpResponseStatus.BAD_REQUEST,
                        "The path, host or method differs only in spelling from that of a limited route."));
            }
            List<GatewayFilter> filters = match.limits().filters();
            for (int i = filters.size() - 1; i >= 0; i--) {
                GatewayFilter filter = filters.get(i);
                GatewayFilterChain next = rest;
                rest = withVariables(match.variables(), limited -> filter.filter(limited, next));
            }
        }
        return rest.filter(exchange);
    }

    /** A queued request is refunded, and on delivery pays only its own route's limits. Nor may it overtake a queue. */
    private static boolean mayBeQueued(ExchangeView request, Route route) {
        return Enqueuer.mayEnqueue(request, request.context())
                && RouteLimits.limitsOf(route).anyMatch(Limit::enqueues);
    }

    private static GatewayFilterChain withVariables(Map<String, String> variables, GatewayFilterChain chain) {
        return exchange -> Mono.defer(() -> {
            exchange.getAttributes().put(URI_TEMPLATE_VARIABLES_ATTRIBUTE, variables);
            return chain.filter(exchange);
        });
    }
}
