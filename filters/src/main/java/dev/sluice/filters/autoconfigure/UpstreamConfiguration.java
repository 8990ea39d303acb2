package dev.sluice.filters.autoconfigure;

import dev.sluice.filters.bandwidth.BandwidthLimitGatewayFilterFactory;
import dev.sluice.filters.breaker.CircuitBreakerGatewayFilterFactory;
import dev.sluice.filters.config.Settings;
import dev.sluice.filters.limit.LimitReader;
import dev.sluice.filters.reply.ReplyWriter;
import dev.sluice.filters.reply.ReplyReader;
import dev.sluice.filters.upstream.AttemptFilter;
import dev.sluice.filters.upstream.LoopDetection;
import dev.sluice.filters.upstream.RequestUrlFilter;
import dev.sluice.filters.upstream.RouteTimeouts;
import java.util.Optional;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingClass;
import org.springframework.cloud.gateway.config.HttpClientProperties;
import org.springframework.cloud.gateway.filter.WebsocketRoutingFilter;
import org.springframework.cloud.gateway.filter.factory.FallbackHeadersGatewayFilterFactory;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** What surrounds a call to an upstream: its URL, deadlines, breaker and throttles. */
@Configuration(proxyBeanMethods = false)
final class UpstreamConfiguration {
    @Bean
    RequestUrlFilter sluiceRequestUrlFilter() {
        return new RequestUrlFilter();
    }

    @Bean
    RouteTimeouts sluiceRouteTimeouts(HttpClientProperties defaults) {
        return new RouteTimeouts(defaults);
    }

    @Bean
    AttemptFilter sluiceAttemptFilter(RouteTimeouts timeouts, Optional<WebsocketRoutingFilter> stockWebSockets) {
        return new AttemptFilter(timeouts, stockWebSockets.isPresent());
    }

    @Bean
    LoopDetection sluiceLoopDetection() {
        return new LoopDetection();
    }

    @Bean
    BandwidthLimitGatewayFilterFactory sluiceBandwidthLimit(LimitReader limits, LimitStore store, ReplyWriter replier) {
        return new BandwidthLimitGatewayFilterFactory(limits, store.store(), replier);
    }

    @Bean
    CircuitBreakerGatewayFilterFactory sluiceCircuitBreaker(
            ReplyReader replies, ReplyWriter replier, RouteTimeouts timeouts, Settings settings) {
        return new CircuitBreakerGatewayFilterFactory(replies, replier, timeouts, settings.maxReplayBytes());
    }

    /** The stock gateway offers it only together with its own breaker. */
    @Bean
    @ConditionalOnMissingClass(
            "org.springframework.cloud.circuitbreaker.resilience4j.ReactiveResilience4JAutoConfiguration")
    FallbackHeadersGatewayFilterFactory sluiceFallbackHeaders() {
        return new FallbackHeadersGatewayFilterFactory();
    }
}
