package dev.sluice.filters.autoconfigure;

import dev.sluice.core.admission.Limiter;
import dev.sluice.filters.config.GatewayKeys;
import dev.sluice.filters.config.ConfigProblems;
import dev.sluice.filters.config.RawConfig;
import dev.sluice.filters.config.Settings;
import dev.sluice.filters.key.KeyParser;
import dev.sluice.filters.limit.ConcurrencyLimitGatewayFilterFactory;
import dev.sluice.filters.limit.LimitEnforcer;
import dev.sluice.filters.limit.LimitReader;
import dev.sluice.filters.limit.LimitListener;
import dev.sluice.filters.limit.RateLimitGatewayFilterFactory;
import dev.sluice.filters.migration.RequestRateLimiterGatewayFilterFactory;
import dev.sluice.filters.queue.DurableQueue;
import dev.sluice.filters.reply.ReplyWriter;
import dev.sluice.filters.reply.ReplyReader;
import dev.sluice.filters.reply.RespondGatewayFilterFactory;
import dev.sluice.filters.reply.SetAnyStatusGatewayFilterFactory;
import dev.sluice.filters.reply.StaleStore;
import dev.sluice.filters.route.ConfiguredRoutes;
import dev.sluice.filters.route.RouteBuilder;
import dev.sluice.filters.route.StockFilters;
import dev.sluice.filters.token.TokenVerifier;
import java.util.List;
import java.util.Optional;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.context.properties.ConfigurationPropertiesBindHandlerAdvisor;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.cloud.gateway.config.GatewayAutoConfiguration;
import org.springframework.cloud.gateway.filter.factory.GatewayFilterFactory;
import org.springframework.cloud.gateway.filter.factory.cache.LocalResponseCacheProperties;
import org.springframework.cloud.gateway.handler.FilteringWebHandler;
import org.springframework.cloud.gateway.handler.predicate.RoutePredicateFactory;
import org.springframework.cloud.gateway.route.RouteDefinitionLocator;
import org.springframework.cloud.gateway.support.ConfigurationService;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.core.convert.ConversionService;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.util.unit.DataSize;
import org.springframework.validation.Validator;
import org.springframework.web.reactive.DispatcherHandler;

/** Sluice's filters, and the strict route building that they rely on. */
@AutoConfiguration(before = GatewayAutoConfiguration.class)
@ConditionalOnProperty(name = GatewayKeys.PREFIX + "enabled", matchIfMissing = true)
@Import({
    EdgeConfiguration.class,
    GlobalCacheConfiguration.class,
    StoreConfiguration.class,
    QueueConfiguration.class,
    UpstreamConfiguration.class
})
public final class SluiceAutoConfiguration {
    @Bean
    static StockBeans sluiceStockBeans() {
        return new StockBeans();
    }

    @Bean
    static ConfigurationPropertiesBindHandlerAdvisor sluiceRouteBinding() {
        return StockBeans::skippingRoutes;
    }

    /** Its problems are reported together with those of the routes. */
    @Bean
    Settings sluiceSettings(ConfigurableEnvironment environment) {
        return Settings.read(new RawConfig(environment), new ConfigProblems());
    }

    @Bean
    StockFilters sluiceStockFilters(
            Settings settings,
            ConfigurableEnvironment environment,
            ObjectProvider<LocalResponseCacheProperties> cache) {
        DataSize codecLimit = Binder.get(environment)
                .bind("spring.http.codecs.max-in-memory-size", DataSize.class)
                .orElseGet(() -> DataSize.ofKilobytes(256));
        long maxHeldBytes = codecLimit.isNegative() ? Long.MAX_VALUE : codecLimit.toBytes();
        return new StockFilters(
                settings.maxReplayBytes(), Math.max(maxHeldBytes, settings.maxReplayBytes()), cache::getObject);
    }

    @Bean
    RouteBuilder sluiceRouteBuilder(
            List<RoutePredicateFactory<?>> predicates,
            List<GatewayFilterFactory<?>> filters,
            BeanFactory beans,
            @Qualifier("webFluxConversionService") ObjectProvider<ConversionService> conversion,
            ObjectProvider<Validator> validator,
            StockFilters stock,
            Settings settings) {
        ConfigurationService binding = new ConfigurationService(beans, conversion, validator);
        return new RouteBuilder(predicates, filters, binding, stock, settings);
    }

    @Bean
    ConfiguredRoutes sluiceRoutes(
            RouteBuilder builder, RouteDefinitionLocator definitions, ConfigurableApplicationContext context) {
        return new ConfiguredRoutes(builder, definitions, context, new RawConfig(context.getEnvironment()));
    }

    @Bean
    StaleStore sluiceStaleResponses() {
        return new StaleStore();
    }

    @Bean
    ReplyReader sluiceReplyReader(StaleStore staleResponses) {
        return new ReplyReader(staleResponses);
    }

    @Bean
    ReplyWriter sluiceReplier(
            StaleStore staleResponses,
            ObjectProvider<FilteringWebHandler> routeHandler,
            ObjectProvider<DispatcherHandler> dispatcher) {
        return new ReplyWriter(
                staleResponses,
                SingletonSupplier.of(routeHandler::getObject),
                SingletonSupplier.of(dispatcher::getObject));
    }

    @Bean
    LimitReader sluiceLimitReader(
            Settings settings,
            ListableBeanFactory beans,
            Optional<TokenVerifier> tokens,
            ReplyReader replies,
            ObjectProvider<LimitListener.Source> watchers) {
        return new LimitReader(
                new KeyParser(settings, beans, tokens.orElse(null)),
                replies,
                settings,
                watchers.getIfAvailable(() -> (route, name, key) -> LimitListener.NONE));
    }

    @Bean
    LimitEnforcer sluiceEnforcer(LimitStore store, ReplyWriter replier, Settings settings, Optional<DurableQueue> queue) {
        return new LimitEnforcer(
                new Limiter(store.store()),
                replier,
                settings.headers(),
                queue.map(DurableQueue::intake).orElse(null));
    }

    @Bean
    RateLimitGatewayFilterFactory sluiceRateLimit(LimitReader limits, LimitEnforcer enforcer) {
        return new RateLimitGatewayFilterFactory(limits, enforcer);
    }

    @Bean
    ConcurrencyLimitGatewayFilterFactory sluiceConcurrencyLimit(LimitReader limits, LimitEnforcer enforcer) {
        return new ConcurrencyLimitGatewayFilterFactory(limits, enforcer);
    }

    @Bean
    RequestRateLimiterGatewayFilterFactory sluiceRequestRateLimiter(
            RateLimitGatewayFilterFactory rateLimits, ApplicationContext context) {
        return new RequestRateLimiterGatewayFilterFactory(rateLimits, context);
    }

    @Bean
    SetAnyStatusGatewayFilterFactory sluiceSetStatus() {
        return new SetAnyStatusGatewayFilterFactory();
    }

    @Bean
    RespondGatewayFilterFactory sluiceRespond() {
        return new RespondGatewayFilterFactory();
    }
}
