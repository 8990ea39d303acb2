package dev.sluice.app.forward;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequestEncoder;
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.netty.handler.codec.http2.Http2GoAwayFrame;
import io.netty.handler.codec.http2.Http2MultiplexHandler;
import io.netty.handler.codec.http2.Http2Settings;
import io.netty.handler.codec.http2.Http2StreamChannel;
import io.netty.handler.codec.http2.Http2StreamChannelBootstrap;
import io.netty.handler.codec.http2.Http2StreamFrameToHttpObjectCodec;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.Ticker;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One connection to an upstream. It carries one call at a time: over HTTP/2, as a stream of its own. */
final class UpstreamConnection {
    private static final Pattern KEEP_ALIVE_TIMEOUT = Pattern.compile("(?i)\\btimeout=(\\d{1,6})\\b");

    private final Channel connection;
    private final @Nullable ResponseDecoder decoder;
    private final Ticker clock;
    private final long openedNanos;
    private UpstreamResponseHandler handler = new UpstreamResponseHandler(this::noteSurplus);
    private @Nullable SurplusHistory history;
    private long idleSinceNanos;
    private long promisedIdleNanos = Long.MAX_VALUE;
    private boolean idle;
    private boolean reused;
    private boolean retired;

    private UpstreamConnection(Channel connection, @Nullable ResponseDecoder decoder) {
        this.connection = connection;
        this.decoder = decoder;
        this.clock = connection.eventLoop().ticker();
        this.openedNanos = clock.nanoTime();
    }

    static UpstreamConnection http1(Channel connection, HttpDecoderConfig decoding) {
        UpstreamConnection wire = new UpstreamConnection(connection, new ResponseDecoder(decoding));
        connection.pipeline().addLast(new HttpRequestEncoder(), wire.decoder, wire.handler);
        return wire;
    }

    static UpstreamConnection http2(Channel connection, int maxHeaderBytes) {
        UpstreamConnection wire = new UpstreamConnection(connection, null);
        Http2Settings settings =
                Http2Settings.defaultSettings().pushEnabled(false).maxHeaderListSize(maxHeaderBytes);
        connection
                .pipeline()
                .addLast(
                        Http2FrameCodecBuilder.forClient()
                                .initialSettings(settings)
                                .gracefulShutdownTimeoutMillis(0)
                                .build(),
                        new Http2MultiplexHandler(new UpstreamResponseHandler(() -> {})),
                        new SimpleChannelInboundHandler<Object>() {
                            @Override
                            protected void channelRead0(ChannelHandlerContext context, Object frame) {
                                wire.retired |= frame instanceof Http2GoAwayFrame;
                            }

                            @Override
                            public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
                                context.close();
                            }
                        });
        return wire;
    }

    /** Gives the call a channel to speak HTTP objects on. */
    void attach(UpstreamResponseHandler.Listener call) {
        if (decoder != null) {
            handler.attach(call, connection);
            return;
        }
        UpstreamResponseHandler ofStream = new UpstreamResponseHandler(() -> {});
        handler = ofStream;
        Future<Http2StreamChannel> opening = new Http2StreamChannelBootstrap(connection)
                .handler(new Http2StreamFrameToHttpObjectCodec(false))
                .open();
        opening.addListener(opened -> {
            if (opened.isSuccess()) {
                opening.getNow().pipeline().addLast(ofStream);
                ofStream.attach(call, opening.getNow());
            } else {
                call.broken(opened.cause());
            }
        });
    }

    /** Call it as the request is written. Whatever came earlier is no answer to it. */
    void awaitResponse(HttpMethod method) {
        idle = false;
        if (decoder != null) {
            decoder.await(method);
        }
    }

    /** Leaves the connection a second before the upstream says that it will close it, so that no request meets that. */
    void noteKeepAlive(HttpHeaders response) {
        Matcher timeout = KEEP_ALIVE_TIMEOUT.matcher(response.get("Keep-Alive", ""));
        if (timeout.find()) {
            long nanos = SECONDS.toNanos(Long.parseLong(timeout.group(1)));
            promisedIdleNanos = Math.max(nanos / 2, nanos - SECONDS.toNanos(1));
        }
    }

    void reportSurplusTo(SurplusHistory originsHistory) {
        history = originsHistory;
    }

    /** For a response that may begin with the surplus of the one before. */
    void noteGarbage() {
        if (reused && history != null) {
            history.noteSurplus(clock.nanoTime());
        }
    }

    /** Ends the call that was attached. */
    void detach() {
        handler.detach();
        connection.config().setAutoRead(true);
        idle = true;
        reused = true;
        idleSinceNanos = clock.nanoTime();
    }

    /** After a 101, hands the connection to a handler of plain bytes, with those that have already come. */
    void switchTo(ChannelHandler tunnel) {
        handler.detach();
        connection.pipeline().remove(HttpRequestEncoder.class);
        connection.pipeline().remove(handler).addLast(tunnel).remove(requireNonNull(decoder));
    }

    Channel channel() {
        return connection;
    }

    HttpHeaders unfinishedHead() {
        return decoder == null ? EmptyHttpHeaders.INSTANCE : decoder.unfinishedHead();
    }

    boolean isReused() {
        return reused;
    }

    boolean isIntact() {
        return connection.isActive() && !retired;
    }

    boolean bodyMayFollow() {
        return decoder != null && decoder.bodyMayFollow();
    }

    boolean hasRested(long nowNanos) {
        return nowNanos - idleSinceNanos >= IdleConnections.REST_NANOS;
    }

    boolean isUsable(long nowNanos, long maxIdleNanos, long maxLifeNanos) {
        return isIntact()
                && nowNanos - idleSinceNanos < Math.min(maxIdleNanos, promisedIdleNanos)
                && nowNanos - openedNanos < maxLifeNanos;
    }

    void close() {
        history = null;
        handler.detach();
        connection.close();
    }

    /** Closes it without the minute for which a closed connection keeps its port. */
    void reset() {
        if (connection.isActive()) {
            connection.config().setOption(ChannelOption.SO_LINGER, 0);
        }
        close();
    }

    /** Bytes after a long pause are no fault of that kind: some servers send a 408 before they close. */
    private void noteSurplus() {
        retired = true;
        if (history == null || (idle && hasRested(clock.nanoTime()))) {
            return;
        }
        if (bodyMayFollow()) {
            history.noteNeedlessBody(clock.nanoTime());
        } else {
            history.noteSurplus(clock.nanoTime());
        }
    }
}
