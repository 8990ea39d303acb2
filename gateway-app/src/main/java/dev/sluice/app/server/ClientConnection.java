package dev.sluice.app.server;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.sluice.engine.RequestContext;
import dev.sluice.engine.request.Client;
import dev.sluice.filters.config.ConnectionSettings;
import io.netty.channel.Channel;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelPromise;
import io.netty.handler.codec.http2.Http2StreamChannel;
import io.netty.util.AttributeKey;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Knows for how long a connection, or an HTTP/2 stream, has waited for its client, and closes it at its deadline.
 * Requests only note the time; one timer looks at it, so that none has to be set and cancelled for every request.
 */
final class ClientConnection extends ChannelDuplexHandler implements ConnectionLimit.Member {
    private static final AttributeKey<ClientConnection> KEY =
            AttributeKey.valueOf(ClientConnection.class, "connection");
    /** A transfer over a long path pauses for this long between packets. */
    private static final long ROUND_TRIP_NANOS = MILLISECONDS.toNanos(250);
    /** To close a request under way costs its client more than to close an idle connection. */
    private static final int REQUEST_PATIENCE = 4;

    /** The engine, and a record before and after it is decrypted. */
    private static final int TLS_BYTES = 16 * 1024;

    private final Channel channel;
    private final ConnectionLimit limit;
    private final @Nullable ClientConnection parent;

    private final long headersNanos;
    private final long idleNanos;
    private final long stallNanos;
    private final AtomicInteger requests = new AtomicInteger();
    private volatile long sinceNanos = System.nanoTime();
    private volatile long wroteNanos = sinceNanos;
    private volatile @Nullable UploadStallTimeout upload;
    private ClientShares.@Nullable Share share;
    private long lastUnsentBytes;
    private int headBytes;
    private int mostUnreadBytes;
    private int tlsBytes;
    private boolean readingHeaders = true;
    private boolean multiplexed;
    private @Nullable Future<?> timer;

    private ClientConnection(
            Channel channel, ConnectionLimit limit, @Nullable ClientConnection parent, ConnectionSettings settings) {
        this.channel = channel;
        this.limit = limit;
        this.parent = parent;

        this.headersNanos = settings.headers().toNanos();
        this.idleNanos = settings.idle().toNanos();
        this.stallNanos = settings.stalledBody().toNanos();
    }

    static void addTo(Channel channel, ConnectionLimit limit, ConnectionSettings settings) {
        new ClientConnection(channel, limit, null, settings).start();
    }

    /** A stream counts as a connection, since its request takes as much memory and an upstream connection. */
    static void addTo(Http2StreamChannel stream, ConnectionSettings settings) {
        ClientConnection parent = requireNonNull(of(stream.parent()));
        parent.multiplexed = true;
        parent.requests.incrementAndGet();
        new ClientConnection(stream, parent.limit, parent, settings).start();
    }

    /** Null on a server that has no deadlines. */
    static @Nullable ClientConnection of(Channel channel) {
        return channel.attr(KEY).get();
    }

    private void start() {
        channel.attr(KEY).set(this);
        channel.pipeline().addFirst(this);
        check();
        limit.admit(this);
    }

    /** Suspends the deadlines for headers and idleness until the request ends. */
    void serve(RequestContext request, @Nullable UploadStallTimeout body) {
        requests.incrementAndGet();
        upload = body;
        request.atEnd(this::requestEnded);
    }

    /** Counts the connection as this client's until its requests have ended. False if the client holds too many. */
    boolean occupy(Client client) {
        if (share == null) {
            share = limit.shares().take(client, this);
        }
        return share != null && (parent == null || parent.occupy(client));
    }

    void markMalformed() {
        UploadStallTimeout body = upload;
        if (body != null) {
            body.markMalformed();
        }
    }

    /** Notes the heap that a request's head takes. The largest counts, since the decoder keeps its buffers. */
    void holdHead(int bytes) {
        if (bytes > headBytes && bytes > ConnectionLimit.USUAL_HEAD_BYTES && channel.isOpen()) {
            headBytes = bytes + bytes / 8;
            limit.admit(this);
        }
    }

    void holdTls() {
        tlsBytes = TLS_BYTES;
        limit.admit(this);
    }

    /** Notes how much of its body waits on a stream. The most that has waited counts. */
    void holdUnread(int bytes) {
        if (bytes > mostUnreadBytes && channel.isOpen()) {
            mostUnreadBytes = bytes + bytes / 8;
            limit.admit(this);
        }
    }

    @Override
    public int heldBytes() {
        return headBytes + mostUnreadBytes + tlsBytes;
    }

    @Override
    public long waitedNanos() {
        long now = System.nanoTime();
        boolean unread = hasUnsentBytes();
        if (requests.get() == 0 && !unread) {
            return now - sinceNanos;
        }
        UploadStallTimeout body = upload;
        long stalled = Math.max(unread ? now - wroteNanos : 0, body == null ? 0 : body.waitedNanos(now));
        return (stalled - ROUND_TRIP_NANOS) / REQUEST_PATIENCE;
    }

    @Override
    public void closeIfWaited(long nanos) {
        channel.eventLoop().execute(() -> {
            if (waitedNanos() >= nanos) {
                close();
            } else if (channel.isOpen()) {
                limit.restore(this);
            }
        });
    }

    /** With bytes unsent, it skips the farewells of TLS and HTTP/2, which would wait behind them. */
    @Override
    public void close() {
        ChannelHandlerContext context = channel.pipeline().context(this);
        if (context != null && hasUnsentBytes()) {
            context.close();
        } else {
            channel.close();
        }
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object bytes) {
        // On HTTP/2, bytes between requests are pings and the like.
        if (requests.get() == 0 && !readingHeaders && !multiplexed) {
            readingHeaders = true;
            sinceNanos = System.nanoTime();
        }
        context.fireChannelRead(bytes);
    }

    @Override
    public void write(ChannelHandlerContext context, Object bytes, ChannelPromise promise) {
        if (channel.isWritable() || (parent == null && !hasUnsentBytes())) {
            wroteNanos = System.nanoTime();
        }
        context.write(bytes, promise);
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        if (timer != null) {
            timer.cancel(false);
        }
        limit.remove(this);
        if (parent != null) {
            parent.requestEnded();
        }
    }

    private void requestEnded() {
        sinceNanos = System.nanoTime();
        readingHeaders = false;
        if (requests.decrementAndGet() == 0) {
            upload = null;
            if (share != null) {
                share.release();
                share = null;
            }
        }
    }

    private boolean hasUnsentBytes() {
        ChannelOutboundBuffer buffer = channel.unsafe().outboundBuffer();
        return buffer != null
                ? !buffer.isEmpty()
                : parent != null
                        && channel.bytesBeforeUnwritable() < channel.config().getWriteBufferHighWaterMark();
    }

    /** One large write may take a slow reader longer than the deadline. */
    private void noteProgress(long now) {
        ChannelOutboundBuffer buffer = channel.unsafe().outboundBuffer();
        long unsent = buffer == null
                ? channel.bytesBeforeWritable()
                : buffer.totalPendingWriteBytes() - buffer.currentProgress();
        if (unsent < lastUnsentBytes) {
            wroteNanos = now;
        }
        lastUnsentBytes = unsent;
    }

    private void check() {
        long now = System.nanoTime();
        noteProgress(now);
        long left = Long.MAX_VALUE;
        if (hasUnsentBytes()) {
            left = stallNanos - (now - wroteNanos);
        } else if (requests.get() == 0) {
            left = (readingHeaders ? headersNanos : idleNanos) - (now - sinceNanos);
        }
        if (left <= 0) {
            close();
        } else {
            long intervalNanos = Math.min(stallNanos / 3, Math.min(headersNanos, idleNanos));
            timer = channel.eventLoop().schedule(this::check, Math.min(left, intervalNanos), NANOSECONDS);
        }
    }
}
