package dev.sluice.filters.autoconfigure;

import dev.sluice.engine.LimitEnforcer;
import dev.sluice.engine.limit.LimitListener;
import dev.sluice.engine.reply.StaleStore;
import dev.sluice.engine.request.TrustedHeaders;
import dev.sluice.engine.token.TokenVerifier;
import dev.sluice.filters.config.ConfigProblems;
import dev.sluice.filters.config.GatewayKeys;
import dev.sluice.filters.config.RawConfig;
import dev.sluice.filters.config.Settings;
import dev.sluice.filters.internals.StockBeans;
import dev.sluice.filters.key.KeyParser;
import dev.sluice.filters.limit.ConcurrencyLimitGatewayFilterFactory;
import dev.sluice.filters.limit.LimitFilter;
import dev.sluice.filters.limit.LimitReader;
import dev.sluice.filters.limit.RateLimitGatewayFilterFactory;
import dev.sluice.filters.migration.RequestRateLimiterGatewayFilterFactory;
import dev.sluice.filters.queue.DurableQueue;
import dev.sluice.filters.reply.ReplyReader;
import dev.sluice.filters.reply.ReplyWriter;
import dev.sluice.filters.reply.RespondGatewayFilterFactory;
import dev.sluice.filters.reply.SetAnyStatusGatewayFilterFactory;
import dev.sluice.filters.route.ConfiguredRoutes;
import dev.sluice.filters.route.RouteBuilder;
import dev.sluice.filters.route.StockFilters;
import dev.sluice.filters.routing.CurrentRoutes;
import dev.sluice.filters.upstream.Resender;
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
import org.springframework.cloud.gateway.event.RefreshRoutesResultEvent;
import org.springframework.cloud.gateway.filter.factory.GatewayFilterFactory;
import org.springframework.cloud.gateway.filter.factory.cache.LocalResponseCacheProperties;
import org.springframework.cloud.gateway.handler.predicate.RoutePredicateFactory;
import org.springframework.cloud.gateway.route.RouteDefinitionLocator;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.cloud.gateway.support.ConfigurationService;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationListener;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.core.convert.ConversionService;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.Environment;
import org.springframework.util.unit.DataSize;
import org.springframework.validation.Validator;

/** Sluice's filters, and the strict route building that they rely on. */
@AutoConfiguration(before = GatewayAutoConfiguration.class)
@ConditionalOnProperty(name = GatewayKeys.PREFIX + "enabled", matchIfMissing = true)
@Import({
    EdgeConfiguration.class,
    GlobalCacheConfiguration.class,
    HostConfiguration.class,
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
            Resender resender,
            ConfigurableEnvironment environment,
            ObjectProvider<LocalResponseCacheProperties> cache) {
        DataSize codecLimit = Binder.get(environment)
                .bind("spring.http.codecs.max-in-memory-size", DataSize.class)
                .orElseGet(() -> DataSize.ofKilobytes(256));
        long maxHeldBytes = codecLimit.isNegative() ? Long.MAX_VALUE : codecLimit.toBytes();
        return new StockFilters(resender, Math.max(maxHeldBytes, settings.maxReplayBytes()), cache::getObject);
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
    CurrentRoutes sluiceCurrentRoutes(TrustedHeaders trusted, Environment environment) {
        return new CurrentRoutes(trusted, environment.getProperty("spring.webflux.base-path", ""));
    }

    @Bean
    ApplicationListener<RefreshRoutesResultEvent> sluiceRouteRefresher(
            CurrentRoutes current, ConfiguredRoutes configured, ObjectProvider<RouteLocator> locator) {
        // Until the first refresh, which comes only after the port has opened.
        current.replace(configured.configured());
        return refreshed -> {
            if (refreshed.isSuccess()) {
                locator.getObject().getRoutes().collectList().subscribe(current::replace);
            }
        };
    }

    @Bean
    StaleStore sluiceStaleStore() {
        return new StaleStore();
    }

    @Bean
    ReplyReader sluiceReplyReader(StaleStore staleStore) {
        return new ReplyReader(staleStore);
    }

    @Bean
    ReplyWriter sluiceReplyWriter(Resender resender) {
        return new ReplyWriter(resender);
    }

    @Bean
    LimitReader sluiceLimitReader(
            Settings settings,
            ListableBeanFactory beans,
            Optional<TokenVerifier> tokens,
            ReplyReader replies,
            ObjectProvider<LimitListener.Source> listeners) {
        return new LimitReader(
                new KeyParser(settings, beans, tokens.orElse(null)),
                replies,
                settings,
                listeners.getIfAvailable(() -> (route, name, key) -> LimitListener.NONE));
    }

    @Bean
    LimitFilter.Services sluiceLimitServices(
            LimitStore store, ReplyWriter replies, Settings settings, Optional<DurableQueue> queue) {
        return new LimitFilter.Services(
                new LimitEnforcer(store.store(), settings.headers()),
                replies,
                queue.map(DurableQueue::admission).orElse(null));
    }

    @Bean
    RateLimitGatewayFilterFactory sluiceRateLimit(LimitReader limits, LimitFilter.Services services) {
        return new RateLimitGatewayFilterFactory(limits, services);
    }

    @Bean
    ConcurrencyLimitGatewayFilterFactory sluiceConcurrencyLimit(LimitReader limits, LimitFilter.Services services) {
        return new ConcurrencyLimitGatewayFilterFactory(limits, services);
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
