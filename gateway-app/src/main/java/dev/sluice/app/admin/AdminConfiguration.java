package dev.sluice.app.admin;

import dev.sluice.filters.autoconfigure.LimitStore;
import dev.sluice.filters.queue.DurableQueue;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** What the admin port needs from the main context. */
@Configuration(proxyBeanMethods = false)
public class AdminConfiguration {
    @Bean
    StoreHealth storeHealthIndicator(LimitStore store) {
        return new StoreHealth(store);
    }

    @Bean
    @ConditionalOnProperty("sluice.queue.secret")
    QueueHealth queueHealthIndicator(DurableQueue queue) {
        return new QueueHealth(queue);
    }
}
