package dev.sluice.app.routing;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.filters.config.Settings;
import dev.sluice.filters.route.ConfiguredRoutes;
import java.util.List;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.ApplicationRunner;
import org.springframework.boot.webflux.autoconfigure.WebFluxProperties;
import org.springframework.cloud.gateway.config.GatewayLoadBalancerProperties;
import org.springframework.cloud.gateway.config.GlobalCorsProperties;
import org.springframework.cloud.gateway.event.RefreshRoutesResultEvent;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.context.ApplicationListener;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.web.reactive.accept.ApiVersionStrategy;

/** Puts the tuned lookup and chains in place of the stock ones. */
@Configuration(proxyBeanMethods = false)
public class RoutingConfiguration {
    @Bean
    RouteHandler routeHandler(List<GlobalFilter> globalFilters) {
        return new RouteHandler(globalFilters);
    }

    @Bean
    RouteMapping routeMapping(
            RouteHandler handler,
            RouteLocator routes,
            ConfiguredRoutes configured,
            GlobalCorsProperties cors,
            WebFluxProperties webFlux,
            ObjectProvider<ApiVersionStrategy> versions,
            Settings settings,
            Environment environment) {
        RouteMapping mapping = new RouteMapping(
                handler,
                routes,
                cors,
                requireNonNullElse(webFlux.getBasePath(), ""),
                settings.decide() != null,
                environment);
        versions.ifAvailable(mapping::setApiVersionStrategy);
        // Until the first refresh, which comes only after the port has opened.
        mapping.use(configured.configured());
        return mapping;
    }

    @Bean
    Catalog catalog() {
        return new Catalog();
    }

    @Bean
    ApplicationListener<RefreshRoutesResultEvent> routeRefresher(
            RouteLocator locator, RouteMapping mapping, Catalog catalog, ApplicationEventPublisher events) {
        return refreshed -> locator.getRoutes().collectList().subscribe(routes -> {
            mapping.use(routes);
            catalog.replace(routes);
            events.publishEvent(new RoutesChanged(catalog));
        });
    }

    @Bean
    LoadBalancerFilter balancer(LoadBalancerClientFactory clients, GatewayLoadBalancerProperties properties) {
        return new LoadBalancerFilter(clients, properties);
    }

    /** Before readiness, so that no first request waits for its service's instances to be found. */
    @Bean
    ApplicationRunner balancerWarmUp(LoadBalancerFilter balancer, ConfiguredRoutes routes) {
        return arguments -> balancer.prepare(routes.configured());
    }
}
