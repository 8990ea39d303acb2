package dev.sluice.app.routing;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.filters.request.RequestPaths;
import io.netty.util.NetUtil;
import java.net.URI;
import java.util.List;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.webflux.autoconfigure.WebFluxProperties;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.gateway.config.GatewayLoadBalancerProperties;
import org.springframework.cloud.gateway.config.GlobalCorsProperties;
import org.springframework.cloud.gateway.event.RefreshRoutesResultEvent;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.filter.ReactiveLoadBalancerClientFilter;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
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
            GlobalCorsProperties cors,
            WebFluxProperties webFlux,
            ObjectProvider<ApiVersionStrategy> versions,
            Environment environment) {
        RouteMapping mapping =
                new RouteMapping(handler, routes, cors, requireNonNullElse(webFlux.getBasePath(), ""), environment);
        versions.ifAvailable(mapping::setApiVersionStrategy);
        return mapping;
    }

    @Bean
    ApplicationListener<RefreshRoutesResultEvent> routeIndexRefresher(ObjectProvider<RouteMapping> mapping) {
        return refreshed -> mapping.getObject().rebuild();
    }

    /** The stock filter would encode some paths and queries a second time. */
    @Bean
    ReactiveLoadBalancerClientFilter loadBalancerFilter(
            LoadBalancerClientFactory clients, GatewayLoadBalancerProperties properties) {
        return new ReactiveLoadBalancerClientFilter(clients, properties) {
            @Override
            protected URI reconstructURI(ServiceInstance instance, URI original) {
                String scheme = requireNonNullElse(instance.getScheme(), "http");
                String authority = instance.getPort() < 0
                        ? instance.getHost()
                        : NetUtil.toSocketAddressString(instance.getHost(), instance.getPort());
                return RequestPaths.atOrigin(original, scheme, authority);
            }
        };
    }
}
