package dev.sluice.filters.queue;

import static java.util.Objects.requireNonNull;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.PRESERVE_HOST_HEADER_ATTRIBUTE;

import dev.sluice.filters.key.Key;
import dev.sluice.filters.limit.Limit;
import dev.sluice.filters.limit.Queueing;
import dev.sluice.filters.reply.ReplyWriter;
import dev.sluice.filters.request.Client;
import dev.sluice.filters.request.ClientFinder;
import dev.sluice.filters.request.DetachedRequest;
import dev.sluice.filters.request.Rejection;
import dev.sluice.filters.request.RequestContext;
import dev.sluice.filters.upstream.Attempts;
import io.netty.channel.EventLoop;
import java.net.InetAddress;
import java.net.URI;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.context.ApplicationContext;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.codec.ServerCodecConfigurer;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.util.StringUtils;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.ServerWebExchangeDecorator;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Turns an exchange into a {@link StoredRequest}, and one of those back into an exchange. */
final class StoredRequests {
    private static final List<String> FRAMING = List.of(HttpHeaders.CONTENT_LENGTH, HttpHeaders.TRANSFER_ENCODING);

    /** The first three concern the caller's connection, which has gone. The outcome is kept as text. */
    private static final List<String> NOT_DELIVERED = List.of(
            HttpHeaders.CONNECTION, HttpHeaders.UPGRADE, HttpHeaders.TRANSFER_ENCODING, HttpHeaders.ACCEPT_ENCODING);

    private final ServerCodecConfigurer codecs;
    private final ApplicationContext context;
    private final int ipv6Prefix;

    StoredRequests(ServerCodecConfigurer codecs, ApplicationContext context, int ipv6Prefix) {
        this.codecs = codecs;
        this.context = context;
        this.ipv6Prefix = ipv6Prefix;
    }

    static StoredRequest of(ServerWebExchange exchange, Limit queue, EnqueueLimits door, ByteBuffer body) {
        ServerHttpRequest request = exchange.getRequest();
        RequestContext state = RequestContext.of(exchange);
        Map<String, List<String>> headers = headers(request);
        Map<String, StoredRequest.Caller> callers = new HashMap<>();
        for (Limit limit : door.limits()) {
            Key key = limit.key().read(exchange);
            callers.put(
                    limit.name(),
                    new StoredRequest.Caller(
                            key.values(),
                            key.missing(),
                            limit.plan(exchange),
                            door.charged().contains(limit),
                            limit.key().toString()));
        }
        return new StoredRequest(
                queue.name(),
                request.getMethod().name(),
                request.getURI().toString(),
                headers,
                state.client().peer().getHostAddress(),
                state.client().peerIsTrusted(),
                state.client().address().getHostAddress(),
                ServerWebExchangeUtils.getUriTemplateVariables(exchange),
                exchange.getAttributeOrDefault(PRESERVE_HOST_HEADER_ATTRIBUTE, false),
                callers,
                body,
                door.applied(),
                door.applied().isEmpty() ? null : original(state.original(), request, headers),
                queue.parallel());
    }

    /** The caller's own Idempotency-Key is kept; otherwise the given one, which is the same for every attempt, is added. */
    ServerWebExchange revive(StoredRequest stored, String idempotencyKey, ServerHttpResponse response, EventLoop loop) {
        DetachedRequest request = request(stored, idempotencyKey, response);
        ServerWebExchange exchange = new ServerWebExchangeDecorator(request.exchange(response, codecs, loop)) {
            /** A route whose uri is {@code forward:} finds the next one only in the gateway's own context. */
            @Override
            public ApplicationContext getApplicationContext() {
                return context;
            }
        };
        if (stored.original() != null) {
            RequestContext.of(exchange).routeAs(request(stored.asArrived(), idempotencyKey, response));
        }
        ServerWebExchangeUtils.putUriTemplateVariables(exchange, stored.pathVariables());
        exchange.getAttributes().put(PRESERVE_HOST_HEADER_ATTRIBUTE, stored.preserveHost());
        exchange.getAttributes().put(ReplyWriter.WITHHOLD, true);
        exchange.getAttributes().put(Queueing.Delivery.ATTRIBUTE, (Queueing.Delivery)
                limit -> demand(limit, stored.callers().get(limit.name()), exchange));
        return exchange;
    }

    private DetachedRequest request(StoredRequest stored, String idempotencyKey, ServerHttpResponse response) {
        HttpHeaders headers = new HttpHeaders();
        stored.headers().forEach(headers::addAll);
        NOT_DELIVERED.forEach(headers::remove);
        headers.setContentLength(stored.body().remaining());
        if (!StringUtils.hasText(headers.getFirst(Attempts.IDEMPOTENCY_KEY))) {
            headers.set(Attempts.IDEMPOTENCY_KEY, idempotencyKey);
        }
        Client client =
                new Client(address(stored.peer()), stored.peerIsTrusted(), address(stored.client()), ipv6Prefix);
        Flux<DataBuffer> body = Mono.fromSupplier(
                        () -> response.bufferFactory().wrap(stored.body().duplicate()))
                .flux();
        return new DetachedRequest(
                HttpMethod.valueOf(stored.method()), URI.create(stored.uri()), headers, client, body);
    }

    private static Map<String, List<String>> headers(ServerHttpRequest request) {
        Map<String, List<String>> headers = new LinkedHashMap<>();
        request.getHeaders().forEach(headers::put);
        return headers;
    }

    private static StoredRequest.@Nullable Original original(
            ServerHttpRequest arrived, ServerHttpRequest current, Map<String, List<String>> currentHeaders) {
        boolean sameBody = FRAMING.stream()
                .allMatch(name -> Objects.equals(
                        arrived.getHeaders().get(name), current.getHeaders().get(name)));
        Map<String, List<String>> headers = headers(arrived);
        return sameBody
                ? new StoredRequest.Original(
                        arrived.getMethod().name(),
                        arrived.getURI().toString(),
                        headers.equals(currentHeaders) ? null : headers)
                : null;
    }

    private static Limit.@Nullable Demand demand(
            Limit limit, StoredRequest.@Nullable Caller caller, ServerWebExchange exchange) {
        List<String> names = limit.key().names();
        if (caller == null
                || caller.values().size() != names.size()
                || (caller.key() != null && !caller.key().equals(limit.key().toString()))) {
            return addedByReload(limit, exchange);
        }
        if (caller.paid()) {
            return null;
        }
        // Only the first missing part is named. The same address stands in for any later one.
        int missing = caller.missing() == null ? names.size() : names.indexOf(caller.missing());
        List<String> values = caller.values();
        Key key = limit.key()
                .key(
                        index -> index >= missing
                                        && values.get(index).equals(values.get(missing))
                                        && !names.get(index).equals("ip")
                                ? null
                                : values.get(index),
                        () -> values.get(missing));
        return unlessRefused(
                () -> limit.demand(key, RequestContext.of(exchange).client().address(), caller.plan()));
    }

    /** A new limit may pace an accepted request. One that is meant to turn callers away comes too late for it. */
    private static Limit.@Nullable Demand addedByReload(Limit limit, ServerWebExchange exchange) {
        return EnqueueLimits.alwaysPaces(limit) ? unlessRefused(() -> limit.demand(exchange)) : null;
    }

    private static Limit.@Nullable Demand unlessRefused(Supplier<Limit.@Nullable Demand> demand) {
        try {
            return demand.get();
        } catch (Rejection missingKey) {
            return null;
        }
    }

    private static InetAddress address(String text) {
        return requireNonNull(ClientFinder.address(text));
    }
}
