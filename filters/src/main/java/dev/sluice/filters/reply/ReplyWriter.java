package dev.sluice.filters.reply;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.CLIENT_RESPONSE_HEADER_NAMES;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_SCHEME_PREFIX_ATTR;

import dev.sluice.filters.request.RequestPaths;
import dev.sluice.filters.request.RequestContext;
import dev.sluice.filters.upstream.Attempts;
import dev.sluice.filters.upstream.ReplayableBody;
import java.net.URI;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.springframework.cloud.gateway.filter.factory.RetryGatewayFilterFactory;
import org.springframework.cloud.gateway.handler.FilteringWebHandler;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.http.HttpMethod;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.util.StringUtils;
import org.springframework.web.reactive.DispatcherHandler;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.util.UriUtils;
import reactor.core.publisher.Mono;

/** Sends replies. */
public final class ReplyWriter {
    /** Marks an exchange that no caller waits on. No reply may stand in for its upstream. */
    public static final String WITHHOLD = ReplyWriter.class.getName() + ".withhold";

    /** What such an exchange ends with in place of a refusal. */
    public static final class Withheld extends RuntimeException {
        private final transient Refusal refusal;

        Withheld(Refusal refusal) {
            super(null, null, false, false);
            this.refusal = refusal;
        }

        public Refusal refusal() {
            return refusal;
        }
    }

    private static final String VISITED = ReplyWriter.class.getName() + ".visited";

    private final StaleStore staleResponses;
    private final Supplier<FilteringWebHandler> routeHandler;
    private final Supplier<DispatcherHandler> dispatcher;

    /** The handlers are looked up late, because they depend on the filters that use this. */
    public ReplyWriter(
            StaleStore staleResponses,
            Supplier<FilteringWebHandler> routeHandler,
            Supplier<DispatcherHandler> dispatcher) {
        this.staleResponses = staleResponses;
        this.routeHandler = routeHandler;
        this.dispatcher = dispatcher;
    }

    /** Answers with the reply if it applies to this request, else with the refusal. */
    public Mono<Void> refuse(ServerWebExchange exchange, Reply reply, Refusal refusal) {
        if (exchange.getAttribute(WITHHOLD) != null) {
            return Mono.error(new Withheld(refusal));
        }
        return send(exchange, reply, refusal, () -> takeOver(exchange, () -> refusal.write(exchange.getResponse())));
    }

    /** Answers with this response, whatever the request. */
    public Mono<Void> answer(ServerWebExchange exchange, FixedResponse response) {
        return takeOver(exchange, () -> response.write(exchange.getResponse()));
    }

    /** As {@link #refuse}, but where there is nothing to send or the request must not be forwarded, the first outcome stands. */
    public Mono<Void> send(
            ServerWebExchange exchange, Reply reply, Refusal refusal, Supplier<Mono<Void>> firstOutcome) {
        if (exchange.getAttribute(WITHHOLD) != null) {
            return firstOutcome.get();
        }
        StaleCopy stale = reply.stale() == null ? null : staleResponses.find(exchange, reply.stale());
        if (stale != null) {
            return takeOver(exchange, () -> stale.write(exchange.getResponse()));
        }
        if (reply.action() instanceof FixedResponse fixed) {
            return takeOver(exchange, () -> write(fixed, refusal, exchange));
        }
        if (!reply.forwards() || !maySendAgain(exchange) || !isFirstVisit(exchange, reply)) {
            return firstOutcome.get();
        }
        return takeOver(exchange, () -> {
            // Whatever serves the request next starts with its own deadline and its own retries.
            Attempts.of(exchange).setTimeout(null);
            exchange.getAttributes().remove(RetryGatewayFilterFactory.RETRY_ITERATION_KEY);
            exchange.getAttributes().remove(GATEWAY_SCHEME_PREFIX_ATTR);
            Mono<Void> forwarded = reply.action() instanceof Reply.ToService service
                    ? toService(exchange, service.service())
                    : toPath(exchange, ((Reply.ToPath) requireNonNull(reply.action())).path());
            return forwarded.doOnTerminate(() -> Attempts.stopRetries(exchange));
        });
    }

    /** Drops whatever an upstream has answered, and makes this the request's last word. */
    private static Mono<Void> takeOver(ServerWebExchange exchange, Supplier<Mono<Void>> answer) {
        ServerWebExchangeUtils.reset(exchange);
        exchange.getAttributes().remove(CLIENT_RESPONSE_HEADER_NAMES);
        exchange.getResponse().setStatusCode(null);
        RequestContext.of(exchange).markAnsweredByGateway();
        Attempts.stopRetries(exchange);
        return answer.get();
    }

    private static Mono<Void> write(FixedResponse fixed, Refusal refusal, ServerWebExchange exchange) {
        ServerHttpResponse response = exchange.getResponse();
        if (!fixed.answers(exchange.getRequest().getMethod())) {
            return refusal.write(response);
        }
        if (!fixed.status().isError()) {
            return fixed.write(response);
        }
        refusal.addRetryAfter(response);
        if (fixed.body() != null) {
            return fixed.write(response);
        }
        fixed.headers().forEach(response.getHeaders()::set);
        return refusal.problem().withStatus(fixed.status()).write(response);
    }

    private static boolean maySendAgain(ServerWebExchange exchange) {
        ServerHttpRequest request = exchange.getRequest();
        boolean couldActTwice =
                (HttpMethod.POST.equals(request.getMethod()) || HttpMethod.PATCH.equals(request.getMethod()))
                        && Attempts.of(exchange).mayHaveArrived()
                        && !StringUtils.hasText(request.getHeaders().getFirst(Attempts.IDEMPOTENCY_KEY));
        return !couldActTwice && ReplayableBody.canReplay(exchange);
    }

    /** A request that comes back to a reply is going round in a circle. */
    private static boolean isFirstVisit(ServerWebExchange exchange, Reply reply) {
        Set<Reply> visited =
                exchange.getAttributeOrDefault(VISITED, Collections.<Reply>newSetFromMap(new IdentityHashMap<>(2)));
        exchange.getAttributes().put(VISITED, visited);
        return visited.add(reply);
    }

    private Mono<Void> toService(ServerWebExchange exchange, URI service) {
        Route own = exchange.getRequiredAttribute(GATEWAY_ROUTE_ATTR);
        exchange.getAttributes()
                .put(
                        GATEWAY_ROUTE_ATTR,
                        Route.async()
                                .id(own.getId())
                                .uri(service)
                                .metadata(own.getMetadata())
                                .predicate(any -> true)
                                .build());
        return routeHandler.get().handle(exchange);
    }

    private Mono<Void> toPath(ServerWebExchange exchange, String template) {
        String path = template;
        for (Map.Entry<String, String> variable :
                ServerWebExchangeUtils.getUriTemplateVariables(exchange).entrySet()) {
            path = path.replace("{" + variable.getKey() + "}", UriUtils.encodePathSegment(variable.getValue(), UTF_8));
        }
        URI target = RequestPaths.withPath(exchange.getRequest().getURI(), RequestPaths.normalize(path));
        exchange.getAttributes().remove(ServerWebExchangeUtils.GATEWAY_ALREADY_PREFIXED_ATTR);
        return ServerWebExchangeUtils.handle(
                dispatcher.get(),
                exchange.mutate().request(request -> request.uri(target)).build());
    }
}
