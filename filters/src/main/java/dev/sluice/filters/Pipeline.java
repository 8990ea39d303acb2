package dev.sluice.filters;

import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.filter.NettyRoutingFilter;
import org.springframework.cloud.gateway.filter.NettyWriteResponseFilter;
import org.springframework.cloud.gateway.filter.OrderedGatewayFilter;
import org.springframework.cloud.gateway.filter.RouteToRequestUrlFilter;
import org.springframework.core.Ordered;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;

/**
 * Every step of a request, in order. A filter has no order of its own: it takes its place from here.
 *
 * <p>A step may answer and so skip those after it. An error passes back through the steps before it, and one that
 * nothing takes up is answered with a problem body. A retry repeats the steps after its Retry filter.
 */
public enum Pipeline {
    /** Finds the client, removes unproven headers, normalises the path and begins the request's context. */
    EDGE(Ordered.HIGHEST_PRECEDENCE),
    /** Distribution only: applies the client's deadlines and its share of the connections. */
    CLIENT_LIMITS(Ordered.HIGHEST_PRECEDENCE + 1),
    /** Answers at the addresses of queued requests. */
    QUEUE_TICKETS(1),
    /** With tracing: notes on the server's span what limits and breakers did. */
    SERVER_SPAN(Ordered.LOWEST_PRECEDENCE),

    // The route is found here. A fallback that forwards, and a delivery from the queue, enter at the next step.

    /** In decision mode: marks the request as answered, so that nothing is forwarded. */
    DECISION_MODE(Ordered.HIGHEST_PRECEDENCE),
    /** Wraps both bodies outside all that writes or replays one, so that each byte on the wire counts once. */
    BANDWIDTH_LIMIT(NettyWriteResponseFilter.WRITE_RESPONSE_FILTER_ORDER - 20),
    /** Copies a good response as the client gets it. */
    STALE_RECORDING(NettyWriteResponseFilter.WRITE_RESPONSE_FILTER_ORDER - 10),
    /** Copies or writes a body for LocalResponseCache, outside the stock filters that rewrite bodies. */
    CACHE_RECORDING(NettyWriteResponseFilter.WRITE_RESPONSE_FILTER_ORDER - 3),
    /** On the way back, writes the upstream's body or that of Respond. */
    WRITE_RESPONSE(NettyWriteResponseFilter.WRITE_RESPONSE_FILTER_ORDER),
    /** Applies the limits of routes that the request misses only by its spelling. */
    LOOK_ALIKE_LIMITS(0),
    /** Removes a client's look-alikes of the headers that the route sets. */
    LOOK_ALIKE_HEADERS(0),
    /**
     * The route's filters as they are written, counted from here. A limit may hold the request, refuse it or store it
     * in the queue. A breaker and Retry wrap all that follows them. A delivery skips those that have already run.
     */
    ROUTE_FILTERS(1),
    /** For a delivery: lets the next request of its queue start. */
    DELIVERY_ADMITTED(RouteToRequestUrlFilter.ROUTE_TO_URL_FILTER_ORDER - 1),
    /** Answers from the response cache for all routes. */
    GLOBAL_CACHE(RouteToRequestUrlFilter.ROUTE_TO_URL_FILTER_ORDER - 1),
    /** Joins the route's uri and the request's path. Spring Cloud's load balancer follows, at its own order. */
    UPSTREAM_URL(RouteToRequestUrlFilter.ROUTE_TO_URL_FILTER_ORDER),
    /** With tracing: a span for each attempt, which shows a timeout as its error. */
    UPSTREAM_SPAN(Ordered.LOWEST_PRECEDENCE - 3),
    /** Times one attempt and records its result, for breakers, retries and costs. */
    ATTEMPT(Ordered.LOWEST_PRECEDENCE - 2),
    /** Calls the upstream. In the starter, the stock filter does. */
    FORWARD(NettyRoutingFilter.ORDER);

    private final int order;

    Pipeline(int order) {
        this.order = order;
    }

    public int order() {
        return order;
    }

    /** A filter for every request, before its route is known. */
    public WebFilter web(WebFilter filter) {
        return new WebStep(filter, order);
    }

    /** A filter for every route. */
    public GlobalFilter global(GatewayFilter filter) {
        return new GlobalStep(filter, order);
    }

    /** A filter for one route. */
    public GatewayFilter route(GatewayFilter filter) {
        return new OrderedGatewayFilter(filter, order);
    }

    public record WebStep(WebFilter delegate, int getOrder) implements WebFilter, Ordered {
        @Override
        public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
            return delegate.filter(exchange, chain);
        }
    }

    public record GlobalStep(GatewayFilter delegate, int getOrder) implements GlobalFilter, Ordered {
        @Override
        public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
            return delegate.filter(exchange, chain);
        }
    }
}
