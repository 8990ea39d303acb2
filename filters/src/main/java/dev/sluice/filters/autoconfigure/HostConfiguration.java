package dev.sluice.filters.autoconfigure;

import dev.sluice.filters.config.GatewayKeys;
import dev.sluice.filters.config.RawConfig;
import dev.sluice.filters.config.SecretMasker;
import dev.sluice.filters.route.ConfiguredRoutes;
import dev.sluice.filters.route.ConfiguredRoutes.Listed;
import dev.sluice.filters.routing.RouteCorsMapping;
import java.util.ArrayList;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.bind.BindException;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.cloud.context.environment.EnvironmentChangeEvent;
import org.springframework.cloud.gateway.config.GatewayProperties;
import org.springframework.cloud.gateway.config.GlobalCorsProperties;
import org.springframework.cloud.gateway.event.RefreshRoutesEvent;
import org.springframework.cloud.gateway.filter.FilterDefinition;
import org.springframework.cloud.gateway.handler.FilteringWebHandler;
import org.springframework.cloud.gateway.handler.RoutePredicateHandlerMapping;
import org.springframework.cloud.gateway.route.RouteDefinition;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.context.ApplicationListener;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;

/** What only a host application needs. The distribution has its own reload and lookup, and nobody reads its beans. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnBooleanProperty(name = "dev.sluice.distribution", havingValue = false, matchIfMissing = true)
final class HostConfiguration {
    private static final Logger LOG = LoggerFactory.getLogger(HostConfiguration.class);

    /** Apart from the stock binding, whose validation would fail first and refuses routes that Sluice takes. */
    @Bean
    static BeanPostProcessor sluiceListedRoutes(Environment environment) {
        return new BeanPostProcessor() {
            @Override
            public Object postProcessAfterInitialization(Object bean, String name) {
                if (bean instanceof GatewayProperties properties) {
                    list(properties, Binder.get(environment));
                }
                return bean;
            }
        };
    }

    private static void list(GatewayProperties properties, Binder binder) {
        try {
            List<RouteDefinition> routes = new ArrayList<>(properties.getRoutes());
            // Any others were added by the host's code.
            routes.removeIf(Listed.class::isInstance);
            binder.bind(GatewayKeys.ROUTES, Bindable.listOf(Listed.class)).ifBound(routes::addAll);
            properties.setRoutes(routes);
            properties.setDefaultFilters(
                    new ArrayList<>(binder.bind(GatewayKeys.DEFAULT_FILTERS, Bindable.listOf(FilterDefinition.class))
                            .orElseGet(List::of)));
        } catch (BindException e) {
            // Building the routes reports each mistake with its line.
            LOG.warn("GatewayProperties does not list the routes, because Spring cannot bind {}", e.getName());
        }
    }

    @Bean
    ApplicationListener<EnvironmentChangeEvent> sluiceRouteReloader(
            ConfiguredRoutes routes, ConfigurableApplicationContext context) {
        return changed -> {
            try {
                routes.reload(new RawConfig(context.getEnvironment()));
            } catch (RuntimeException e) {
                LOG.error(
                        "The changed configuration is not used, and the old routes stay:\n{}",
                        new SecretMasker(context.getEnvironment()).hideIn(String.valueOf(e.getMessage())));
                return;
            }
            context.publishEvent(new RefreshRoutesEvent(routes));
        };
    }

    @Bean
    @ConditionalOnMissingBean
    RoutePredicateHandlerMapping sluiceRouteMapping(
            FilteringWebHandler handler, RouteLocator routes, GlobalCorsProperties cors, Environment environment) {
        return new RouteCorsMapping(handler, routes, cors, environment);
    }
}
