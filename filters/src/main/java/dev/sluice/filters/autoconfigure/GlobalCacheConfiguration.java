package dev.sluice.filters.autoconfigure;

import dev.sluice.filters.cache.CacheFilter;
import dev.sluice.filters.cache.CacheRecorder;
import org.springframework.cloud.gateway.config.LocalResponseCacheAutoConfiguration.OnGlobalLocalResponseCacheCondition;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.filter.RouteToRequestUrlFilter;
import org.springframework.cloud.gateway.filter.factory.cache.LocalResponseCacheProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.Ordered;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** The response cache for all routes, in place of the stock one, which answers before any of their filters has run. */
@Configuration(proxyBeanMethods = false)
@Conditional(OnGlobalLocalResponseCacheCondition.class)
final class GlobalCacheConfiguration {
    @Bean
    GlobalFilter sluiceGlobalCacheRecorder() {
        CacheRecorder recorder = new CacheRecorder();
        return new OnEveryRoute(recorder, recorder.getOrder());
    }

    @Bean
    GlobalFilter sluiceGlobalCache(LocalResponseCacheProperties defaults) {
        return new OnEveryRoute(
                new CacheFilter(null, null, defaults), RouteToRequestUrlFilter.ROUTE_TO_URL_FILTER_ORDER - 1);
    }

    private record OnEveryRoute(GatewayFilter delegate, int order) implements GlobalFilter, Ordered {
        @Override
        public int getOrder() {
            return order;
        }

        @Override
        public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
            return delegate.filter(exchange, chain);
        }
    }
}
