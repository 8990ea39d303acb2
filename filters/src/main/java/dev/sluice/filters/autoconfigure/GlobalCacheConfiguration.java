package dev.sluice.filters.autoconfigure;

import dev.sluice.filters.Pipeline;
import dev.sluice.filters.cache.CacheFilter;
import org.springframework.cloud.gateway.config.LocalResponseCacheAutoConfiguration.OnGlobalLocalResponseCacheCondition;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.filter.factory.cache.LocalResponseCacheProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;

/** The response cache for all routes, in place of the stock one, which answers before any of their filters has run. */
@Configuration(proxyBeanMethods = false)
@Conditional(OnGlobalLocalResponseCacheCondition.class)
final class GlobalCacheConfiguration {
    @Bean
    GlobalFilter sluiceGlobalCacheRecorder() {
        return Pipeline.CACHE_RECORDING.global(CacheFilter.recorder());
    }

    @Bean
    GlobalFilter sluiceGlobalCache(LocalResponseCacheProperties defaults) {
        return Pipeline.GLOBAL_CACHE.global(new CacheFilter(null, null, defaults));
    }
}
