package dev.sluice.app.server;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.sluice.filters.config.ConnectionSettings;
import dev.sluice.filters.request.RequestState;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http2.Http2StreamChannel;
import io.netty.util.AttributeKey;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * Closes a connection that is slow with its headers or idle between requests. Requests only note the time; one timer
 * for each connection looks at it, so that none has to be set and cancelled for every request.
 */
final class ConnectionDeadlines extends ChannelInboundHandlerAdapter {
    private static final AttributeKey<ConnectionDeadlines> KEY =
            AttributeKey.valueOf(ConnectionDeadlines.class, "deadlines");

    private final Channel channel;
    private final long headersNanos;
    private final long idleNanos;
    private long sinceNanos = System.nanoTime();
    private int requests;
    private boolean readingHeaders = true;
    private boolean multiplexed;
    private @Nullable Future<?> timer;

    private ConnectionDeadlines(Channel channel, ConnectionSettings deadlines) {
        this.channel = channel;
        this.headersNanos = deadlines.headers().toNanos();
        this.idleNanos = deadlines.idle().toNanos();
    }

    static void addTo(Channel channel, ConnectionSettings deadlines) {
        ConnectionDeadlines handler = new ConnectionDeadlines(channel, deadlines);
        channel.attr(KEY).set(handler);
        channel.pipeline().addFirst(handler);
        handler.check();
    }

    /** Suspends the deadlines until the request ends. The channel is the connection, or one of its HTTP/2 streams. */
    static void suspendFor(RequestState request, Channel channel) {
        boolean stream = channel instanceof Http2StreamChannel;
        ConnectionDeadlines deadlines =
                (stream ? channel.parent() : channel).attr(KEY).get();
        if (deadlines != null) {
            deadlines.requests++;
            deadlines.multiplexed = stream;
            request.atEnd(deadlines::requestEnded);
        }
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object bytes) {
        // On HTTP/2, bytes between requests are pings and the like.
        if (requests == 0 && !readingHeaders && !multiplexed) {
            readingHeaders = true;
            sinceNanos = System.nanoTime();
        }
        context.fireChannelRead(bytes);
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        if (timer != null) {
            timer.cancel(false);
        }
    }

    private void requestEnded() {
        requests--;
        readingHeaders = false;
        sinceNanos = System.nanoTime();
    }

    private void check() {
        long left = requests > 0
                ? Long.MAX_VALUE
                : (readingHeaders ? headersNanos : idleNanos) - (System.nanoTime() - sinceNanos);
        if (left <= 0) {
            channel.close();
        } else {
            timer = channel.eventLoop()
                    .schedule(this::check, Math.min(left, Math.min(headersNanos, idleNanos)), NANOSECONDS);
        }
    }
}
