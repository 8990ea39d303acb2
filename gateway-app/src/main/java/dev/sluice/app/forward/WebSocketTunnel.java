package dev.sluice.app.forward;

import static java.util.Objects.requireNonNull;

import dev.sluice.engine.request.EventLoops;
import dev.sluice.filters.internals.NettyAccess;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpServerCodec;
import java.time.Duration;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.reactive.ServerHttpResponse;
import reactor.core.publisher.Mono;
import reactor.netty.http.server.HttpServerResponse;

/** Passes on an upstream's 101, and from then on copies bytes both ways without decoding them. */
final class WebSocketTunnel {
    private WebSocketTunnel() {}

    /** Completes when the client's connection has closed, so the request lasts as long as its socket. */
    static Mono<Void> open(UpstreamCall call, ServerHttpResponse response, Duration stallTimeout) {
        HttpServerResponse server = requireNonNull(NettyAccess.server(response));
        Channel client = NettyAccess.channel(server);
        response.setStatusCode(HttpStatus.SWITCHING_PROTOCOLS);
        server.responseHeaders()
                .remove(HttpHeaderNames.TRANSFER_ENCODING)
                .remove(HttpHeaderNames.CONTENT_LENGTH)
                .set(HttpHeaderNames.CONNECTION, HttpHeaderValues.UPGRADE)
                .set(HttpHeaderNames.UPGRADE, HttpHeaderValues.WEBSOCKET);
        return response.setComplete()
                .then(Mono.defer(() -> server.sendHeaders().then()))
                .then(Mono.create(sink -> EventLoops.run(client.eventLoop(), () -> {
                    client.closeFuture().addListener(closed -> sink.success());
                    join(client, call, stallTimeout);
                })));
    }

    private static void join(Channel client, UpstreamCall call, Duration stallTimeout) {
        ChannelHandlerContext codec = client.pipeline().context(HttpServerCodec.class);
        UpstreamConnection upstream = client.isActive() && codec != null ? call.takeConnection() : null;
        if (upstream == null) {
            client.close();
            return;
        }
        TunnelEnd clientEnd = new TunnelEnd(client, stallTimeout);
        TunnelEnd upstreamEnd = new TunnelEnd(upstream.channel(), stallTimeout);
        TunnelEnd.join(clientEnd, upstreamEnd);
        client.config().setAutoRead(true);
        upstream.channel().config().setAutoRead(true);
        client.pipeline()
                .addBefore(requireNonNull(codec).name(), null, clientEnd)
                .remove(codec.handler());
        upstream.switchTo(upstreamEnd);
    }
}
