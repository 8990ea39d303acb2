package dev.sluice.app.routing;

import static dev.sluice.filters.request.ExchangeView.contextOf;
import static java.util.Objects.requireNonNull;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_REQUEST_URL_ATTR;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_SCHEME_PREFIX_ATTR;

import dev.sluice.engine.RequestContext;
import dev.sluice.engine.request.RequestPaths;
import io.netty.util.NetUtil;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.client.loadbalancer.DefaultRequest;
import org.springframework.cloud.client.loadbalancer.RequestData;
import org.springframework.cloud.client.loadbalancer.RequestDataContext;
import org.springframework.cloud.client.loadbalancer.Response;
import org.springframework.cloud.client.loadbalancer.reactive.ReactiveLoadBalancer;
import org.springframework.cloud.gateway.config.GatewayLoadBalancerProperties;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.ReactiveLoadBalancerClientFilter;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.NotFoundException;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/**
 * Chooses an instance for {@code lb://} with Spring Cloud LoadBalancer. Unlike the stock filter it keeps the path's
 * encoding, looks each balancer up once and off the event loop, and gives a retry an instance that it has not tried.
 */
final class LoadBalancerFilter extends ReactiveLoadBalancerClientFilter {

    /** Other requests also advance a round robin, so a different instance may take a few draws. */
    private static final int MAX_DRAWS = 32;

    private final LoadBalancerClientFactory clients;
    private final boolean use404;
    private final Map<String, ReactiveLoadBalancer<ServiceInstance>> balancers = new ConcurrentHashMap<>();

    LoadBalancerFilter(LoadBalancerClientFactory clients, GatewayLoadBalancerProperties properties) {
        super(clients, properties);
        this.clients = clients;
        this.use404 = properties.isUse404();
    }

    /** Blocks. */
    void prepare(List<Route> routes) {
        routes.stream()
                .map(Route::getUri)
                .filter(uri -> uri.getScheme().equals("lb") && !uri.isOpaque())
                .forEach(uri -> create(uri.getRawAuthority()));
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        URI url = exchange.getRequiredAttribute(GATEWAY_REQUEST_URL_ATTR);
        boolean prefixed = "lb".equals(exchange.getAttribute(GATEWAY_SCHEME_PREFIX_ATTR));
        if ((!prefixed && !"lb".equals(url.getScheme())) || ServerWebExchangeUtils.isAlreadyRouted(exchange)) {
            return chain.filter(exchange);
        }
        String service = url.getRawAuthority();
        ReactiveLoadBalancer<ServiceInstance> balancer = balancers.get(service);
        if (balancer == null) {
            return Mono.fromRunnable(() -> create(service))
                    .subscribeOn(Schedulers.boundedElastic())
                    .then(Mono.defer(() -> filter(exchange, chain)));
        }

        return draw(balancer, request(exchange, service), contextOf(exchange), MAX_DRAWS)
                .flatMap(choice -> {
                    ServiceInstance instance = choice.getServer();
                    if (instance == null) {
                        return Mono.error(NotFoundException.create(use404, "No instance of the service is available."));
                    }
                    String scheme = prefixed ? url.getScheme() : instance.isSecure() ? "https" : "http";
                    exchange.getAttributes()
                            .put(GATEWAY_REQUEST_URL_ATTR, RequestPaths.atOrigin(url, scheme, authority(instance)));
                    exchange.getAttributes().put(ServerWebExchangeUtils.GATEWAY_LOADBALANCER_RESPONSE_ATTR, choice);
                    return chain.filter(exchange);
                });
    }

    private static Mono<Response<ServiceInstance>> draw(
            ReactiveLoadBalancer<ServiceInstance> balancer,
            DefaultRequest<?> request,
            RequestContext context,
            int draws) {
        return Mono.from(balancer.choose(request)).flatMap(choice -> {
            ServiceInstance instance = choice.getServer();
            return instance == null || context.isFirstVisit(authority(instance)) || draws == 1
                    ? Mono.just(choice)
                    : draw(balancer, request, context, draws - 1);
        });
    }

    private DefaultRequest<RequestDataContext> request(ServerWebExchange exchange, String service) {
        Map<String, String> hints =
                requireNonNull(clients.getProperties(service)).getHint();
        String hint = hints.getOrDefault(service, hints.getOrDefault("default", "default"));
        return new DefaultRequest<>(
                new RequestDataContext(new RequestData(exchange.getRequest(), exchange.getAttributes()), hint));
    }

    private void create(String service) {
        balancers.put(service, requireNonNull(clients.getInstance(service)));
    }

    private static String authority(ServiceInstance instance) {
        return instance.getPort() < 0
                ? instance.getHost()
                : NetUtil.toSocketAddressString(instance.getHost(), instance.getPort());
    }
}
