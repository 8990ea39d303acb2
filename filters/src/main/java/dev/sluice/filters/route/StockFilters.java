package dev.sluice.filters.route;

import dev.sluice.filters.Pipeline;
import dev.sluice.filters.cache.CacheFilter;
import dev.sluice.filters.request.ExchangeView;
import dev.sluice.filters.upstream.Resender;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.OrderedGatewayFilter;
import org.springframework.cloud.gateway.filter.factory.AbstractGatewayFilterFactory.NameConfig;
import org.springframework.cloud.gateway.filter.factory.AbstractNameValueGatewayFilterFactory.NameValueConfig;
import org.springframework.cloud.gateway.filter.factory.GatewayFilterFactory;
import org.springframework.cloud.gateway.filter.factory.MapRequestHeaderGatewayFilterFactory;
import org.springframework.cloud.gateway.filter.factory.RequestSizeGatewayFilterFactory.RequestSizeConfig;
import org.springframework.cloud.gateway.filter.factory.RetryGatewayFilterFactory.RetryConfig;
import org.springframework.cloud.gateway.filter.factory.cache.LocalResponseCacheGatewayFilterFactory.RouteCacheConfiguration;
import org.springframework.cloud.gateway.filter.factory.cache.LocalResponseCacheProperties;
import org.springframework.cloud.gateway.support.HasRouteId;
import org.springframework.core.Ordered;

/** Makes a stock filter, and mends those that would skip a limit, trust the client or hold memory without bound. */
public final class StockFilters {
    private final Resender resender;
    private final long maxHeldBytes;
    private final Supplier<LocalResponseCacheProperties> cacheDefaults;

    /** A filter or predicate may hold a request body of up to {@code maxHeldBytes} whole. */
    public StockFilters(Resender resender, long maxHeldBytes, Supplier<LocalResponseCacheProperties> cacheDefaults) {
        this.resender = resender;
        this.maxHeldBytes = maxHeldBytes;
        this.cacheDefaults = cacheDefaults;
    }

    long maxHeldBytes() {
        return maxHeldBytes;
    }

    GatewayFilter apply(GatewayFilterFactory<Object> factory, Object config, RouteDraft route) {
        if (config instanceof RetryConfig retries) {
            // Given no route id, Retry does not ask for the whole body to be buffered before any limit has run.
            GatewayFilter retry = factory.apply(config);
            return (exchange, chain) -> retry.filter(
                    retries.getMethods().contains(exchange.getRequest().getMethod())
                            ? resender.replayable(ExchangeView.of(exchange)).exchange()
                            : exchange,
                    chain);
        }
        if (config instanceof RouteCacheConfiguration cache) {
            route.helper(Pipeline.CACHE_RECORDING, GatewayFilter.class, CacheFilter::recorder);
            return new CacheFilter(cache.getTimeToLive(), cache.getSize(), cacheDefaults.get());
        }
        if (config instanceof HasRouteId needsId) {
            needsId.setRouteId(route.id());
        }
        GatewayFilter stock = factory.apply(config);
        if (config instanceof RequestSizeConfig size) {
            // The stock filter reads only Content-Length.
            long maxBytes = size.getMaxSize().toBytes();
            return (exchange, chain) -> stock.filter(BodyLimits.limitRequest(exchange, maxBytes), chain);
        }
        String header = headerSetBy(factory.name(), config);
        if (header != null) {
            route.helper(Pipeline.LOOK_ALIKE_HEADERS, LookAlikeHeaders.class, LookAlikeHeaders::new)
                    .protect(header, factory.name().matches("(Set|Remove).*"));
        }
        return switch (factory.name()) {
            case "CacheRequestBody", "ModifyRequestBody" ->
                (exchange, chain) -> stock.filter(BodyLimits.holdRequest(exchange, maxHeldBytes), chain);
            case "ModifyResponseBody", "RemoveJsonAttributesResponseBody" ->
                new OrderedGatewayFilter(
                        (exchange, chain) -> stock.filter(
                                BodyLimits.endAfterLastByte(exchange),
                                inner -> chain.filter(BodyLimits.holdResponse(inner))),
                        ((Ordered) stock).getOrder());
            // With its own order, it would call the upstream before any limit.
            case "JsonToGrpc" -> ConfiguredRoutes.unwrapped(stock);
            default -> stock;
        };
    }

    private static @Nullable String headerSetBy(String filter, Object config) {
        if (config instanceof MapRequestHeaderGatewayFilterFactory.Config map) {
            return map.getToHeader();
        }
        if (!filter.endsWith("RequestHeader")) {
            return null;
        }
        if (config instanceof NameValueConfig pair) {
            return pair.getName();
        }
        return config instanceof NameConfig removed ? removed.getName() : null;
    }
}
