package dev.sluice.app.forward;

import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.http.HttpClientCodec;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.netty.handler.codec.http2.Http2GoAwayFrame;
import io.netty.handler.codec.http2.Http2MultiplexHandler;
import io.netty.handler.codec.http2.Http2Settings;
import io.netty.handler.codec.http2.Http2StreamChannel;
import io.netty.handler.codec.http2.Http2StreamChannelBootstrap;
import io.netty.handler.codec.http2.Http2StreamFrameToHttpObjectCodec;
import io.netty.util.AttributeKey;
import io.netty.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** One connection to an upstream. It carries one call at a time: over HTTP/2, as a stream of its own. */
final class Wire {
    private static final AttributeKey<Boolean> GOING_AWAY = AttributeKey.valueOf(Wire.class, "goingAway");

    private final Channel connection;
    private final @Nullable Relay http1Relay;
    private final boolean decompress;
    private final long openedNanos = System.nanoTime();
    private long idleSinceNanos = openedNanos;
    private boolean reused;

    private Wire(Channel connection, @Nullable Relay http1Relay, boolean decompress) {
        this.connection = connection;
        this.http1Relay = http1Relay;
        this.decompress = decompress;
    }

    static Wire http1(Channel connection, HttpDecoderConfig decoding, boolean decompress) {
        connection.pipeline().addLast(new HttpClientCodec(decoding, false, false));
        return new Wire(connection, Relay.addTo(connection, decompress), decompress);
    }

    static Wire http2(Channel connection, int maxHeaderBytes, boolean decompress) {
        Http2Settings settings =
                Http2Settings.defaultSettings().pushEnabled(false).maxHeaderListSize(maxHeaderBytes);
        connection
                .pipeline()
                .addLast(
                        Http2FrameCodecBuilder.forClient()
                                .initialSettings(settings)
                                .build(),
                        new Http2MultiplexHandler(new Relay()),
                        new SimpleChannelInboundHandler<Object>() {
                            @Override
                            protected void channelRead0(ChannelHandlerContext context, Object frame) {
                                if (frame instanceof Http2GoAwayFrame) {
                                    context.channel().attr(GOING_AWAY).set(true);
                                }
                            }

                            @Override
                            public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
                                context.close();
                            }
                        });
        return new Wire(connection, null, decompress);
    }

    /** Gives the call a channel to speak HTTP objects on. */
    void attach(Relay.Listener call) {
        if (http1Relay != null) {
            http1Relay.attach(call, connection);
            return;
        }
        Future<Http2StreamChannel> opening = new Http2StreamChannelBootstrap(connection)
                .handler(new Http2StreamFrameToHttpObjectCodec(false))
                .open();
        opening.addListener(opened -> {
            if (opened.isSuccess()) {
                Relay.addTo(opening.getNow(), decompress).attach(call, opening.getNow());
            } else {
                call.broken(opened.cause());
            }
        });
    }

    /** Ends the call that was attached. */
    void detach() {
        if (http1Relay != null) {
            http1Relay.detach();
            connection.config().setAutoRead(true);
        }
        reused = true;
        idleSinceNanos = System.nanoTime();
    }

    boolean isReused() {
        return reused;
    }

    boolean isUsable(long maxIdleNanos, long maxLifeNanos) {
        long now = System.nanoTime();
        return connection.isActive()
                && now - idleSinceNanos < maxIdleNanos
                && now - openedNanos < maxLifeNanos
                && !connection.hasAttr(GOING_AWAY);
    }

    void close() {
        if (http1Relay != null) {
            http1Relay.detach();
        }
        connection.close();
    }
}
