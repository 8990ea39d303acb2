package dev.sluice.filters.request;

import static java.util.Objects.requireNonNullElse;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR;

import dev.sluice.engine.request.RequestPaths;
import dev.sluice.filters.internals.NettyAccess;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import java.net.URI;
import java.util.Map;
import java.util.Set;
import org.reactivestreams.Publisher;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.http.HttpMethod;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Makes the mock request and response of a host's test behave as a server's do, where the filters rely on it. */
final class MockMessages {
    private static final Set<HttpMethod> WITH_BODY = Set.of(HttpMethod.POST, HttpMethod.PUT, HttpMethod.PATCH);

    private MockMessages() {}

    /** A copy. */
    static HttpHeaders headersOf(ServerHttpRequest request) {
        HttpHeaders headers = NettyAccess.copyOf(request);
        // It differs each time, so every request would seem to come from a new caller, and find no stale copy.
        headers.remove("WebTestClient-Request-Id");
        // A mock does not announce a body that it streams.
        if (WITH_BODY.contains(request.getMethod()) && !headers.contains(HttpHeaderNames.CONTENT_LENGTH)) {
            headers.set(HttpHeaderNames.TRANSFER_ENCODING, HttpHeaderValues.CHUNKED);
        }
        return headers;
    }

    /** A client that is bound to the context sends only a path, unless the test gives it a base URL. */
    static URI uriOf(ServerHttpRequest request) {
        String host = requireNonNullElse(request.getHeaders().getFirst("Host"), "localhost");
        return request.getURI().isAbsolute() ? request.getURI() : RequestPaths.atOrigin(request.getURI(), "http", host);
    }

    /** A mock leaves its body unread until the request has ended, which is too late to copy or throttle a route's. */
    static ServerHttpResponse draining(ServerHttpResponse response, Map<String, Object> attributes) {
        return new ServerHttpResponseDecorator(response) {
            @Override
            public Mono<Void> writeWith(Publisher<? extends DataBuffer> body) {
                if (!attributes.containsKey(GATEWAY_ROUTE_ATTR)) {
                    return super.writeWith(body);
                }
                return Flux.from(body)
                        .collectList()
                        .doOnDiscard(DataBuffer.class, DataBufferUtils::release)
                        .flatMap(parts -> super.writeWith(Flux.fromIterable(parts)));
            }
        };
    }
}
