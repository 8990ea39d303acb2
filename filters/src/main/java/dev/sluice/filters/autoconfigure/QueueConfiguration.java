package dev.sluice.filters.autoconfigure;

import dev.sluice.filters.config.Settings;
import dev.sluice.filters.queue.DurableQueue;
import dev.sluice.filters.reply.ReplyWriter;
import dev.sluice.filters.upstream.RouteTimeouts;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.cloud.gateway.event.RefreshRoutesResultEvent;
import org.springframework.cloud.gateway.handler.FilteringWebHandler;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationListener;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.http.codec.ServerCodecConfigurer;
import org.springframework.util.function.SingletonSupplier;

/** The durable queue. */
@Configuration(proxyBeanMethods = false)
final class QueueConfiguration {
    /** Null without a secret. */
    @Bean
    @Nullable
    DurableQueue sluiceQueue(
            LimitStore store,
            Settings settings,
            ReplyWriter replier,
            RouteTimeouts timeouts,
            ServerCodecConfigurer codecs,
            ApplicationContext context,
            ObjectProvider<RouteLocator> routes,
            ObjectProvider<FilteringWebHandler> handler) {
        return settings.queue().secrets().isEmpty()
                ? null
                : new DurableQueue(
                        store.redis().orElseThrow(),
                        settings,
                        replier,
                        timeouts,
                        codecs,
                        context,
                        routes::getObject,
                        SingletonSupplier.of(handler::getObject));
    }

    @Bean
    ApplicationListener<RefreshRoutesResultEvent> sluiceQueueRoutes(ObjectProvider<DurableQueue> queue) {
        return refreshed -> queue.ifAvailable(DurableQueue::routesRefreshed);
    }
}
