package dev.sluice.filters.cache;

import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.NettyWriteResponseFilter;
import org.springframework.core.Ordered;
import org.springframework.http.HttpMethod;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/**
 * Copies and writes bodies for a {@link CacheFilter}. A body is written ahead of all the route's filters, so this
 * part of the cache cannot stand among them. It answers nothing by itself.
 */
public final class CacheRecorder implements GatewayFilter, Ordered {
    /** Outside the filters that rewrite a body, which so run once for each copy. */
    @Override
    public int getOrder() {
        return NettyWriteResponseFilter.WRITE_RESPONSE_FILTER_ORDER - 3;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        if (!HttpMethod.GET.equals(exchange.getRequest().getMethod())) {
            return chain.filter(exchange);
        }
        CachingResponse response = CachingResponse.attach(exchange);
        return chain.filter(exchange.mutate().response(response).build()).then(Mono.defer(response::writeHit));
    }
}
