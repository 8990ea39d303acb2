package dev.sluice.filters.internals;

import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.CLIENT_RESPONSE_CONN_ATTR;

import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.HttpHeaders;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpMessage;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import reactor.core.publisher.Mono;
import reactor.netty.Connection;
import reactor.netty.channel.ChannelOperations;
import reactor.netty.http.server.HttpServerInfos;
import reactor.netty.http.server.HttpServerRequest;
import reactor.netty.http.server.HttpServerResponse;

/** Reaches below Spring's request and response, for what its API does not offer. */
public final class NettyAccess {
    private NettyAccess() {}

    /** For the raw target, the socket's own address, and headers that can be changed without a copy. Null without a client. */
    public static @Nullable HttpServerRequest server(ServerHttpRequest request) {
        try {
            return ServerHttpRequestDecorator.<Object>getNativeRequest(request) instanceof HttpServerRequest server
                    ? server
                    : null;
        } catch (IllegalStateException mock) {
            return null;
        }
    }

    /** Null for a delivery from the queue, which has no client. */
    public static @Nullable HttpServerResponse server(ServerHttpResponse response) {
        return below(response) instanceof HttpServerResponse server ? server : null;
    }

    /** Completes when what has been written has left. The server would take 128 parts of a body at once. */
    public static Mono<Void> whenSent(ServerHttpResponse response) {
        HttpServerResponse server = server(response);
        if (server == null) {
            return Mono.empty();
        }
        Channel client = channel(server);
        return Mono.create(sink -> client.eventLoop()
                .execute(() -> client.writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(sent -> sink.success())));
    }

    /** The client's channel. Reactor Netty's request and response are one object, which is also the connection. */
    public static Channel channel(HttpServerInfos server) {
        return ((Connection) server).channel();
    }

    /** The stock client's connection, while a body is still to come on it. The stock gateway cannot time that body. */
    public static @Nullable Connection stockUpstream(Map<String, Object> attributes) {
        return attributes.get(CLIENT_RESPONSE_CONN_ATTR) instanceof ChannelOperations<?, ?> stock
                        && !stock.isInboundDisposed()
                        && stock.channel().isActive()
                ? stock
                : null;
    }

    /**
     * Spring's response headers are a view of these, which take constant names without checking them again. For a mock
     * they are a copy.
     */
    public static HttpHeaders headers(ServerHttpResponse response) {
        HttpHeaders own = ownHeaders(response);
        return own != null ? own : copyOf(response);
    }

    /** Changes {@link #headers}, also those of a mock. */
    public static void changeHeaders(ServerHttpResponse response, Consumer<HttpHeaders> change) {
        HttpHeaders own = ownHeaders(response);
        HttpHeaders headers = own != null ? own : copyOf(response);
        change.accept(headers);
        if (own == null) {
            replace(response.getHeaders(), headers);
        }
    }

    public static HttpHeaders copyOf(HttpMessage message) {
        HttpHeaders copy = new DefaultHttpHeaders();
        message.getHeaders().forEach(copy::add);
        return copy;
    }

    public static void replace(org.springframework.http.HttpHeaders target, HttpHeaders source) {
        target.clear();
        source.forEach(header -> target.add(header.getKey(), header.getValue()));
    }

    private static @Nullable HttpHeaders ownHeaders(ServerHttpResponse response) {
        Object below = below(response);
        if (below instanceof HttpServerResponse server) {
            return server.responseHeaders();
        }
        return below instanceof HttpHeaders captured ? captured : null;
    }

    /** Spring's mocks throw when asked what is below them. */
    private static @Nullable Object below(ServerHttpResponse response) {
        try {
            return ServerHttpResponseDecorator.getNativeResponse(response);
        } catch (IllegalStateException mock) {
            return null;
        }
    }
}
