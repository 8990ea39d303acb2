package dev.sluice.filters.spelling;

import static java.util.Objects.requireNonNullElse;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.URI_TEMPLATE_VARIABLES_ATTRIBUTE;

import dev.sluice.filters.limit.Limit;
import dev.sluice.filters.request.DetachedRequest;
import dev.sluice.filters.request.Rejection;
import dev.sluice.filters.request.RequestContext;
import java.util.List;
import java.util.Map;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.Ordered;
import org.springframework.http.HttpMethod;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/**
 * Takes a request through the limits of its {@linkplain LookAlikeRoutes look-alike routes}, and then through its own route.
 * Sending it along the other route instead would hand that route's filters a path that they were not written for.
 */
public final class LookAlikeLimitsFilter implements GlobalFilter, Ordered {
    private static final String APPLIED = LookAlikeLimitsFilter.class.getName();

    private volatile LookAlikeRoutes lookAlikes = new LookAlikeRoutes(List.of(), "");

    public void use(LookAlikeRoutes current) {
        lookAlikes = current;
    }

    /** Just before the route's own filters. */
    @Override
    public int getOrder() {
        return 0;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        RequestContext state = RequestContext.of(exchange);
        String firstRoute = requireNonNullElse(
                state.logEntry().routeId(),
                exchange.<Route>getRequiredAttribute(GATEWAY_ROUTE_ATTR).getId());
        List<LookAlikeRoutes.Match> matches = lookAlikes.find(exchange, firstRoute);
        if (matches.isEmpty() || !isFirstPass(exchange)) {
            return chain.filter(exchange);
        }
        Map<String, String> own = ServerWebExchangeUtils.getUriTemplateVariables(exchange);
        GatewayFilterChain rest = withVariables(own, chain);
        for (LookAlikeRoutes.Match match : matches) {
            state.logEntry().noteRoute(match.route().getId());
            if (!match.limits().workAlone() || mayBeQueued(exchange)) {
                return Mono.error(new Rejection(
                        HttpStatus.BAD_REQUEST,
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

    /** A fallback and a delivery from the queue come through here again. */
    private static boolean isFirstPass(ServerWebExchange exchange) {
        return !(ServerHttpRequestDecorator.<Object>getNativeRequest(exchange.getRequest()) instanceof DetachedRequest)
                && exchange.getAttributes().putIfAbsent(APPLIED, true) == null;
    }

    /** A queued request is refunded, and on delivery pays only its own route's limits. */
    private static boolean mayBeQueued(ServerWebExchange exchange) {
        HttpMethod method = exchange.getRequest().getMethod();
        return !HttpMethod.GET.equals(method)
                && !HttpMethod.HEAD.equals(method)
                && RouteLimits.limitsOf(exchange.<Route>getRequiredAttribute(GATEWAY_ROUTE_ATTR))
                        .anyMatch(Limit::enqueues);
    }

    private static GatewayFilterChain withVariables(Map<String, String> variables, GatewayFilterChain chain) {
        return exchange -> Mono.defer(() -> {
            exchange.getAttributes().put(URI_TEMPLATE_VARIABLES_ATTRIBUTE, variables);
            return chain.filter(exchange);
        });
    }
}
