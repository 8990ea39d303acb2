package dev.sluice.app.routing;

import dev.sluice.filters.config.Settings;
import dev.sluice.filters.route.ConfiguredRoutes;
import dev.sluice.filters.routing.CurrentRoutes;
import java.util.List;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.ApplicationRunner;
import org.springframework.cloud.gateway.config.GatewayLoadBalancerProperties;
import org.springframework.cloud.gateway.config.GlobalCorsProperties;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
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
            CurrentRoutes current,
            GlobalCorsProperties cors,
            ObjectProvider<ApiVersionStrategy> versions,
            Settings settings,
            Environment environment) {
        RouteMapping mapping = new RouteMapping(handler, routes, cors, current, settings.decide() != null, environment);
        versions.ifAvailable(mapping::setApiVersionStrategy);

        return mapping;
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
