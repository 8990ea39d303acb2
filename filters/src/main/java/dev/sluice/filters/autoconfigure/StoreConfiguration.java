package dev.sluice.filters.autoconfigure;

import dev.sluice.filters.config.ConfigException;
import dev.sluice.filters.config.ConfigProblems;
import dev.sluice.filters.config.RawConfig;
import dev.sluice.filters.config.Settings;
import dev.sluice.redis.RedisSettings;
import java.util.List;
import java.util.Optional;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.data.redis.autoconfigure.DataRedisConnectionDetails;
import org.springframework.boot.data.redis.autoconfigure.DataRedisProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.ConfigurableEnvironment;

/** The store that keeps the counters. */
@Configuration(proxyBeanMethods = false)
final class StoreConfiguration {
    /** Boot defaults the host to localhost, so only the keys that are set can tell whether Redis is wanted. */
    @Bean
    LimitStore sluiceStore(
            Settings settings,
            ConfigurableEnvironment environment,
            ObjectProvider<DataRedisConnectionDetails> details,
            ObjectProvider<DataRedisProperties> properties) {
        RedisSettings redis = new RawConfig(environment)
                .first("spring.data.redis")
                .map(keys -> {
                    ConfigProblems problems = new ConfigProblems();
                    Optional<RedisSettings> read = problems.about(keys.name())
                            .attempt(
                                    keys.place(),
                                    () -> RedisAddresses.read(
                                            details.getObject(),
                                            properties.getObject(),
                                            settings.storage(),
                                            new RedisPasswords(environment)));
                    problems.throwIfAny();
                    return read.orElseThrow();
                })
                .orElse(null);
        if (redis == null && settings.storage().passwordFile().isPresent()) {
            throw new ConfigException(List.of("sluice.store-password-file needs a Redis; set spring.data.redis.host"));
        }
        return new LimitStore(redis, settings.storage().maxLocalKeys());
    }

    @Bean
    static BeanPostProcessor sluiceRedisPort() {
        return new DefaultRedisPort();
    }
}
