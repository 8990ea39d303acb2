package dev.sluice.app.admin;

import dev.sluice.filters.autoconfigure.LimitStore;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** What the admin port needs from the main context. */
@Configuration(proxyBeanMethods = false)
public class AdminConfiguration {
    @Bean
    StoreHealth storeHealthIndicator(LimitStore store) {
        return new StoreHealth(store);
    }
}
