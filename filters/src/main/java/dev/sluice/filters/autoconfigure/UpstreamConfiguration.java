package dev.sluice.filters.autoconfigure;

import dev.sluice.engine.reply.StaleStore;
import dev.sluice.engine.upstream.ForwardedHeaders;
import dev.sluice.filters.Pipeline;
import dev.sluice.filters.bandwidth.BandwidthLimitGatewayFilterFactory;
import dev.sluice.filters.breaker.CircuitBreakerGatewayFilterFactory;
import dev.sluice.filters.config.Settings;
import dev.sluice.filters.limit.LimitReader;
import dev.sluice.filters.reply.ReplyReader;
import dev.sluice.filters.reply.ReplyWriter;
import dev.sluice.filters.upstream.AttemptFilter;
import dev.sluice.filters.upstream.ForwardedHeadersFilter;
import dev.sluice.filters.upstream.Resender;
import dev.sluice.filters.upstream.RouteTimeouts;
import dev.sluice.filters.upstream.UpstreamUrls;
import java.util.Optional;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingClass;
import org.springframework.cloud.gateway.config.HttpClientProperties;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.filter.WebsocketRoutingFilter;
import org.springframework.cloud.gateway.filter.factory.FallbackHeadersGatewayFilterFactory;
import org.springframework.cloud.gateway.handler.FilteringWebHandler;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.reactive.DispatcherHandler;

/** What surrounds a call to an upstream: its URL, deadlines, breaker and throttles. */
@Configuration(proxyBeanMethods = false)
final class UpstreamConfiguration {
    @Bean
    GlobalFilter sluiceUpstreamUrl() {
        return Pipeline.UPSTREAM_URL.global(UpstreamUrls.fromRoute());
    }

    @Bean
    RouteTimeouts sluiceRouteTimeouts(HttpClientProperties defaults) {
        return new RouteTimeouts(defaults);
    }

    @Bean
    GlobalFilter sluiceAttemptFilter(
            RouteTimeouts timeouts, StaleStore staleStore, Optional<WebsocketRoutingFilter> stockWebSockets) {
        return Pipeline.ATTEMPT.global(new AttemptFilter(timeouts, staleStore, stockWebSockets.isPresent()));
    }

    @Bean
    ForwardedHeadersFilter sluiceForwardedHeaders(Settings settings) {
        return new ForwardedHeadersFilter(new ForwardedHeaders(settings.clients()));
    }

    @Bean
    Resender sluiceResender(
            ObjectProvider<FilteringWebHandler> routeHandler,
            ObjectProvider<DispatcherHandler> dispatcher,
            Settings settings) {
        return new Resender(
                SingletonSupplier.of(routeHandler::getObject),
                SingletonSupplier.of(dispatcher::getObject),
                settings.maxReplayBytes());
    }

    @Bean
    BandwidthLimitGatewayFilterFactory sluiceBandwidthLimit(
            LimitReader limits, LimitStore store, ReplyWriter replyWriter) {
        return new BandwidthLimitGatewayFilterFactory(limits, store.store(), replyWriter);
    }

    @Bean
    CircuitBreakerGatewayFilterFactory sluiceCircuitBreaker(
            ReplyReader replies, ReplyWriter replyWriter, RouteTimeouts timeouts, Resender resender) {
        return new CircuitBreakerGatewayFilterFactory(replies, replyWriter, timeouts, resender);
    }

    /** The stock gateway offers it only together with its own breaker. */
    @Bean
    @ConditionalOnMissingClass(
            "org.springframework.cloud.circuitbreaker.resilience4j.ReactiveResilience4JAutoConfiguration")
    FallbackHeadersGatewayFilterFactory sluiceFallbackHeaders() {
        return new FallbackHeadersGatewayFilterFactory();
    }
}
