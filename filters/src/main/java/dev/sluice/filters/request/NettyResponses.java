package dev.sluice.filters.request;

import io.netty.handler.codec.http.HttpHeaders;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import reactor.netty.http.server.HttpServerResponse;

/** Reaches below Spring's response, to Netty's headers, which take constant names without checking them again. */
public final class NettyResponses {
    private NettyResponses() {}

    /** Null for a delivery from the queue, which has no client. */
    public static @Nullable HttpServerResponse server(ServerHttpResponse response) {
        return ServerHttpResponseDecorator.<Object>getNativeResponse(response) instanceof HttpServerResponse server
                ? server
                : null;
    }

    public static HttpHeaders headers(ServerHttpResponse response) {
        Object below = ServerHttpResponseDecorator.getNativeResponse(response);
        return below instanceof HttpServerResponse server ? server.responseHeaders() : (HttpHeaders) below;
    }
}
