package dev.sluice.filters.route;

import static dev.sluice.filters.request.ExchangeView.contextOf;

import dev.sluice.engine.RequestContext;
import dev.sluice.engine.request.HeaderNames;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Removes a client's {@code X_Tenant} on a route whose filters set or remove {@code X-Tenant}. */
final class LookAlikeHeaders implements GatewayFilter {
    private final Set<String> names = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    private final Set<String> overridden = new HashSet<>();
    private boolean anyUnusual;

    /** Only while the route is being built. A filter that only adds a value does not override the client's. */
    void protect(String name, boolean overrides) {
        if (overrides) {
            overridden.add(name);
        }
        names.add(name);
        anyUnusual |= HeaderNames.isUnusual(name);
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        RequestContext context = contextOf(exchange);
        context.setOverriddenHeaders(overridden);
        if (!anyUnusual && !context.hasUnusualHeaderName()) {
            return chain.filter(exchange);
        }
        List<String> lookAlikes = exchange.getRequest().getHeaders().headerNames().stream()
                .filter(sent -> !names.contains(sent) && names.stream().anyMatch(own -> HeaderNames.alike(sent, own)))
                .toList();
        return chain.filter(exchange.mutate()
                .request(request -> request.headers(headers -> lookAlikes.forEach(headers::remove)))
                .build());
    }
}
