package dev.sluice.filters.queue;

import static java.util.Objects.requireNonNull;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.PRESERVE_HOST_HEADER_ATTRIBUTE;

import dev.sluice.filters.key.Key;
import dev.sluice.filters.limit.Limit;
import dev.sluice.filters.limit.Queueing;
import dev.sluice.filters.reply.Replier;
import dev.sluice.filters.request.Client;
import dev.sluice.filters.request.ClientFinder;
import dev.sluice.filters.request.DetachedRequest;
import dev.sluice.filters.request.RequestState;
import dev.sluice.filters.upstream.Attempts;
import io.netty.channel.EventLoop;
import java.net.InetAddress;
import java.net.URI;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.codec.ServerCodecConfigurer;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.util.StringUtils;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Turns an exchange into a {@link StoredRequest}, and one of those back into an exchange. */
final class StoredRequests {
    private final ServerCodecConfigurer codecs;

    StoredRequests(ServerCodecConfigurer codecs) {
        this.codecs = codecs;
    }

    static StoredRequest of(ServerWebExchange exchange, Limit queue, Door door, byte[] body) {
        ServerHttpRequest request = exchange.getRequest();
        Client client = RequestState.of(exchange).client();
        Map<String, List<String>> headers = new LinkedHashMap<>();
        request.getHeaders().forEach(headers::put);
        Map<String, StoredRequest.Caller> callers = new HashMap<>();
        for (Limit limit : door.limits()) {
            Key key = limit.key().read(exchange);
            callers.put(
                    limit.name(),
                    new StoredRequest.Caller(
                            key.values(),
                            key.missing(),
                            limit.plan(exchange),
                            door.charged().contains(limit)));
        }
        return new StoredRequest(
                queue.name(),
                request.getMethod().name(),
                request.getURI().toString(),
                headers,
                client.peer().getHostAddress(),
                client.peerIsTrusted(),
                client.address().getHostAddress(),
                ServerWebExchangeUtils.getUriTemplateVariables(exchange),
                exchange.getAttributeOrDefault(PRESERVE_HOST_HEADER_ATTRIBUTE, false),
                callers,
                ByteBuffer.wrap(body));
    }

    /** The caller's own Idempotency-Key is kept; otherwise the given one, which is the same for every attempt, is added. */
    ServerWebExchange revive(StoredRequest stored, String idempotencyKey, ServerHttpResponse response, EventLoop loop) {
        HttpHeaders headers = new HttpHeaders();
        stored.headers().forEach(headers::addAll);
        headers.remove(HttpHeaders.TRANSFER_ENCODING);
        headers.setContentLength(stored.body().remaining());
        // The outcome is kept as text.
        headers.remove(HttpHeaders.ACCEPT_ENCODING);
        if (!StringUtils.hasText(headers.getFirst(Attempts.IDEMPOTENCY_KEY))) {
            headers.set(Attempts.IDEMPOTENCY_KEY, idempotencyKey);
        }
        Client client = new Client(address(stored.peer()), stored.peerIsTrusted(), address(stored.client()));
        Flux<DataBuffer> body = Mono.fromSupplier(
                        () -> response.bufferFactory().wrap(stored.body().duplicate()))
                .flux();
        ServerWebExchange exchange = new DetachedRequest(
                        HttpMethod.valueOf(stored.method()), URI.create(stored.uri()), headers, client, body)
                .exchange(response, codecs, loop);
        ServerWebExchangeUtils.putUriTemplateVariables(exchange, stored.pathVariables());
        exchange.getAttributes().put(PRESERVE_HOST_HEADER_ATTRIBUTE, stored.preserveHost());
        exchange.getAttributes().put(Replier.WITHHOLD, true);
        exchange.getAttributes().put(Queueing.Delivery.ATTRIBUTE, (Queueing.Delivery)
                limit -> demand(limit, stored.callers().get(limit.name()), exchange));
        return exchange;
    }

    private static Limit.@Nullable Demand demand(
            Limit limit, StoredRequest.@Nullable Caller caller, ServerWebExchange exchange) {
        List<String> names = limit.key().names();
        if (caller == null || caller.values().size() != names.size()) {
            // A reload has added or changed this limit.
            return limit.demand(exchange);
        }
        int missing = caller.missing() == null ? -1 : names.indexOf(caller.missing());
        Key key = limit.key()
                .key(
                        index -> index == missing ? null : caller.values().get(index),
                        () -> caller.values().get(missing));
        return caller.paid()
                ? null
                : limit.demand(key, RequestState.of(exchange).client().address(), caller.plan());
    }

    private static InetAddress address(String text) {
        return requireNonNull(ClientFinder.address(text));
    }
}
