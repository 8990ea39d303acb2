package dev.sluice.filters.queue;

import static java.util.Objects.requireNonNull;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.PRESERVE_HOST_HEADER_ATTRIBUTE;

import dev.sluice.engine.RequestContext;
import dev.sluice.engine.limit.Limit;
import dev.sluice.engine.limit.LimitCheck;
import dev.sluice.engine.queue.StoredRequest;
import dev.sluice.engine.queue.StoredRequests;
import dev.sluice.engine.request.Attempts;
import dev.sluice.engine.request.Client;
import dev.sluice.engine.request.ClientFinder;
import dev.sluice.filters.request.DetachedRequest;
import dev.sluice.filters.request.ExchangeView;
import io.netty.channel.EventLoop;
import java.net.InetAddress;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.context.ApplicationContext;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.codec.ServerCodecConfigurer;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.util.StringUtils;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Makes of a {@link StoredRequest} what the rest of its route's filters can run on. */
record StoredRequestViews(ServerCodecConfigurer codecs, ApplicationContext gateway, int ipv6Prefix) {
    /** The first three concern the caller's connection, which has gone. The outcome is kept as text. */
    private static final List<String> NOT_DELIVERED = List.of(
            HttpHeaders.CONNECTION, HttpHeaders.UPGRADE, HttpHeaders.TRANSFER_ENCODING, HttpHeaders.ACCEPT_ENCODING);

    /**
     * One attempt's surroundings.
     *
     * @param idempotencyKey is added unless the caller sent one
     * @param passed is completed when the request has passed its limits
     */
    record Attempt(
            String idempotencyKey, ServerHttpResponse response, EventLoop loop, CompletableFuture<Boolean> passed) {}

    ExchangeView of(StoredRequest stored, Attempt attempt) {
        ExchangeView request = request(stored, attempt).begin(attempt.response(), codecs, gateway, attempt.loop());
        if (stored.original() != null) {
            request.context()
                    .routeAs(ExchangeView.of(request.exchange()
                            .mutate()
                            .request(request(stored.asArrived(), attempt))
                            .build()));
        }
        ServerWebExchangeUtils.putUriTemplateVariables(request.exchange(), stored.pathVariables());
        request.attributes().put(PRESERVE_HOST_HEADER_ATTRIBUTE, stored.preserveHost());
        request.context().setDelivery(new RequestContext.Delivery() {
            @Override
            public @Nullable LimitCheck check(Limit limit) {
                return StoredRequests.check(limit, stored, request);
            }

            @Override
            public void passedLimits() {
                attempt.passed().complete(true);
            }
        });
        return request;
    }

    private DetachedRequest request(StoredRequest stored, Attempt attempt) {
        HttpHeaders headers = new HttpHeaders();
        // A name that was sent in two spellings is listed under each, with all its values.
        stored.headers().forEach((name, values) -> headers.put(name, new ArrayList<>(values)));
        NOT_DELIVERED.forEach(headers::remove);
        headers.setContentLength(stored.body().remaining());
        if (!StringUtils.hasText(headers.getFirst(Attempts.IDEMPOTENCY_KEY))) {
            headers.set(Attempts.IDEMPOTENCY_KEY, attempt.idempotencyKey());
        }
        Client client =
                new Client(address(stored.peer()), stored.peerIsTrusted(), address(stored.client()), ipv6Prefix);
        Flux<DataBuffer> body = Mono.fromSupplier(() ->
                        attempt.response().bufferFactory().wrap(stored.body().duplicate()))
                .flux();
        return new DetachedRequest(
                HttpMethod.valueOf(stored.method()), URI.create(stored.uri()), headers, client, body);
    }

    private static InetAddress address(String text) {
        return requireNonNull(ClientFinder.address(text));
    }
}
