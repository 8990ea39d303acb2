package dev.sluice.filters.upstream;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_SCHEME_PREFIX_ATTR;

import dev.sluice.engine.reply.Reply;
import dev.sluice.engine.request.Attempts;
import dev.sluice.engine.request.RequestPaths;
import dev.sluice.filters.internals.StockRetries;
import dev.sluice.filters.request.ExchangeView;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.springframework.cloud.gateway.handler.FilteringWebHandler;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.web.reactive.DispatcherHandler;
import org.springframework.web.util.UriUtils;
import reactor.core.publisher.Mono;

/** Sends a request again, for Retry or for a reply that forwards. {@link Attempts} says whether that is safe. */
public final class Resender {
    private final Supplier<FilteringWebHandler> routeHandler;
    private final Supplier<DispatcherHandler> dispatcher;
    private final int maxReplayBytes;

    /** The handlers are looked up late, because they depend on the filters that use this. */
    public Resender(
            Supplier<FilteringWebHandler> routeHandler, Supplier<DispatcherHandler> dispatcher, int maxReplayBytes) {
        this.routeHandler = routeHandler;
        this.dispatcher = dispatcher;
        this.maxReplayBytes = maxReplayBytes;
    }

    /** The request with a body that can be read more than once, until its response begins. */
    public ExchangeView replayable(ExchangeView request) {
        if (!request.hasBody()) {
            return request;
        }
        ReplayableBody body = new ReplayableBody(request, maxReplayBytes, () -> {
            request.context().attempts().noteBodyDropped();
            StockRetries.stop(request.attributes());
        });
        request.context().atEnd(body::close);
        request.response().beforeCommit(() -> {
            body.stop();
            return Mono.empty();
        });
        return ExchangeView.of(request.withBody(source -> body.output()));
    }

    /** Whatever serves the request next starts with its own deadline and its own retries, and has the last word. */
    public Mono<Void> forward(ExchangeView request, Reply.Forward target) {
        request.context().attempts().setTimeout(null);
        StockRetries.reset(request.attributes());
        request.attributes().remove(GATEWAY_SCHEME_PREFIX_ATTR);
        Mono<Void> forwarded = target instanceof Reply.ToService service
                ? toService(request, service.service())
                : toPath(request, ((Reply.ToPath) target).path());
        return forwarded.doOnTerminate(() -> StockRetries.stop(request.attributes()));
    }

    /** The route's later filters do not run, so what they would have overridden of the client's is removed. */
    private Mono<Void> toService(ExchangeView request, URI service) {
        Route own = request.route();
        request.attributes()
                .put(
                        GATEWAY_ROUTE_ATTR,
                        Route.async()
                                .id(own.getId())
                                .uri(service)
                                .metadata(own.getMetadata())
                                .predicate(any -> true)
                                .build());
        List<String> clientsOwn = request.context().overriddenHeaders().stream()
                .filter(name -> request.headers(name).equals(request.original().headers(name)))
                .toList();
        return routeHandler
                .get()
                .handle(request.exchange()
                        .mutate()
                        .request(changed -> changed.headers(headers -> clientsOwn.forEach(headers::remove)))
                        .build());
    }

    private Mono<Void> toPath(ExchangeView request, String template) {
        String path = template;
        for (Map.Entry<String, String> variable : request.pathVariables().entrySet()) {
            path = path.replace("{" + variable.getKey() + "}", UriUtils.encodePathSegment(variable.getValue(), UTF_8));
        }
        URI target = RequestPaths.withPath(request.uri(), RequestPaths.normalize(path));
        request.attributes().remove(ServerWebExchangeUtils.GATEWAY_ALREADY_PREFIXED_ATTR);
        return ServerWebExchangeUtils.handle(
                dispatcher.get(),
                request.exchange()
                        .mutate()
                        .request(changed -> changed.uri(target))
                        .build());
    }
}
