package dev.sluice.filters.autoconfigure;

import dev.sluice.filters.Pipeline;
import dev.sluice.filters.config.Settings;
import dev.sluice.filters.queue.DurableQueue;
import dev.sluice.filters.routing.CurrentRoutes;
import dev.sluice.filters.upstream.RouteTimeouts;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.cloud.gateway.handler.FilteringWebHandler;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.http.codec.ServerCodecConfigurer;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.server.WebFilter;

/** The durable queue. */
@Configuration(proxyBeanMethods = false)
final class QueueConfiguration {
    /** Null without a secret. */
    @Bean
    @Nullable
    DurableQueue sluiceQueue(
            LimitStore store,
            Settings settings,
            RouteTimeouts timeouts,
            ServerCodecConfigurer codecs,
            ApplicationContext context,
            CurrentRoutes routes,
            ObjectProvider<FilteringWebHandler> handler) {
        return settings.queue().secrets().isEmpty()
                ? null
                : new DurableQueue(
                        store.redis().orElseThrow(),
                        settings,
                        timeouts,
                        codecs,
                        context,
                        routes,
                        SingletonSupplier.of(handler::getObject));
    }

    @Bean
    @Nullable
    WebFilter sluiceQueueTickets(Optional<DurableQueue> queue) {
        return queue.map(DurableQueue::ticketFilter)
                .map(Pipeline.QUEUE_TICKETS::web)
                .orElse(null);
    }
}
