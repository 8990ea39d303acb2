package dev.sluice.filters.limit;

import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpMethod;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** What limits need of the queue behind {@code on-limit: {enqueue: true}}. */
public interface Queueing {
    Set<HttpMethod> METHODS = Set.of(HttpMethod.POST, HttpMethod.PUT, HttpMethod.PATCH, HttpMethod.DELETE);

    enum Backlog {
        NONE,
        /** The request belongs in the queue even if the limit has room: others wait there, or it is a repeat. */
        WAITING,
        UNKNOWN
    }

    Mono<Backlog> backlog(ServerWebExchange exchange, Limit.Demand demand);

    /** Answers 503. */
    Mono<Void> refuseUnavailable(ServerWebExchange exchange, LimitEnforcer enforcer);

    /** Stores the request and answers 202, or refuses it. */
    Mono<Void> accept(ServerWebExchange exchange, Limit.Demand demand, LimitEnforcer enforcer);

    /** On the exchange of a request that is being delivered: what it asks of each limit, as it did when it was stored. */
    @FunctionalInterface
    interface Delivery {
        String ATTRIBUTE = Delivery.class.getName();

        Limit.@Nullable Demand demand(Limit limit);
    }
}
