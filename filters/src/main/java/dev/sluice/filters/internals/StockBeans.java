package dev.sluice.filters.internals;

import dev.sluice.filters.config.GatewayKeys;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.beans.factory.support.BeanDefinitionRegistryPostProcessor;
import org.springframework.boot.context.properties.bind.AbstractBindHandler;
import org.springframework.boot.context.properties.bind.BindContext;
import org.springframework.boot.context.properties.bind.BindHandler;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.cloud.gateway.filter.ratelimit.RateLimiter;

/** Removes the stock beans that Sluice replaces and that no property can switch off. */
public final class StockBeans implements BeanDefinitionRegistryPostProcessor {
    private static final String STOCK_LIMITER = "requestRateLimiterGatewayFilterFactory";
    private static final List<String> REPLACED = List.of(
            "routeDefinitionRouteLocator",
            "removeForwardedHeadersFilter",
            "removeXForwardedHeadersFilter",
            "globalLocalResponseCacheGatewayFilter");

    @Override
    public void postProcessBeanDefinitionRegistry(BeanDefinitionRegistry registry) {
        REPLACED.stream().filter(registry::containsBeanDefinition).forEach(registry::removeBeanDefinition);
    }

    /**
     * The stock limiter's factory cannot be made among several resolvers or limiters of which none is primary. Sluice's
     * can, so then the stock one is left until the Java DSL asks for it.
     */
    @Override
    public void postProcessBeanFactory(ConfigurableListableBeanFactory beans) {
        if (beans.containsBeanDefinition(STOCK_LIMITER)
                && (isAmbiguous(KeyResolver.class, beans) || isAmbiguous(RateLimiter.class, beans))) {
            BeanDefinition factory = beans.getBeanDefinition(STOCK_LIMITER);
            factory.setLazyInit(true);
            factory.setAutowireCandidate(false);
        }
    }

    private static boolean isAmbiguous(Class<?> type, ConfigurableListableBeanFactory beans) {
        String[] names = beans.getBeanNamesForType(type, true, false);
        return names.length > 1
                && Stream.of(names)
                        .filter(beans::containsBeanDefinition)
                        .noneMatch(name -> beans.getBeanDefinition(name).isPrimary());
    }

    /** Keeps routes out of the stock binding, which fails on the first mistake and is slow over thousands of them. */
    public static BindHandler skippingRoutes(BindHandler parent) {
        Set<ConfigurationPropertyName> skipped = Set.of(
                ConfigurationPropertyName.of(GatewayKeys.ROUTES),
                ConfigurationPropertyName.of(GatewayKeys.DEFAULT_FILTERS));
        return new AbstractBindHandler(parent) {
            @Override
            public <T> @Nullable Bindable<T> onStart(
                    ConfigurationPropertyName name, Bindable<T> target, BindContext context) {
                return skipped.contains(name) ? null : super.onStart(name, target, context);
            }
        };
    }
}
