package dev.sluice.filters.autoconfigure;

import io.lettuce.core.RedisURI;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.data.redis.autoconfigure.DataRedisProperties;

/** Completes a URL such as {@code redis://host}, whose missing port Spring Boot would pass on as -1. */
final class DefaultRedisPort implements BeanPostProcessor {
    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof DataRedisProperties redis && redis.getUrl() != null) {
            redis.setUrl(redis.getUrl()
                    .replaceFirst(
                            "^(rediss?://(?:.*@)?(?:\\[.*]|[^:/?@]+))(?=[/?][^@]*$|$)",
                            "$1:" + RedisURI.DEFAULT_REDIS_PORT));
        }
        return bean;
    }
}
