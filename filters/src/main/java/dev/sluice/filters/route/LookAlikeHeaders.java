package dev.sluice.filters.route;

import static dev.sluice.filters.request.ExchangeView.contextOf;

import dev.sluice.engine.request.HeaderNames;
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
    private boolean anyUnusual;

    /** Only while the route is being built. */
    void protect(String name) {
        names.add(name);
        anyUnusual |= HeaderNames.isUnusual(name);
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        if (!anyUnusual && !contextOf(exchange).hasUnusualHeaderName()) {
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
