package dev.sluice.app.forward;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.time.Duration;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * One of the two connections of a WebSocket. It writes what the other end reads, and pauses that end while its own
 * peer takes nothing. Both are on one loop.
 */
final class TunnelEnd extends ChannelInboundHandlerAdapter {
    private final Channel channel;
    private final Duration stallTimeout;
    private final TransferPacer pacer;
    private TunnelEnd other = this;
    private @Nullable ChannelHandlerContext context;
    private @Nullable Future<?> stallDeadline;

    TunnelEnd(Channel channel, Duration stallTimeout) {
        this.channel = channel;
        this.stallTimeout = stallTimeout;
        this.pacer = new TransferPacer(channel.eventLoop(), this::resumeOther);
    }

    static void join(TunnelEnd one, TunnelEnd another) {
        one.other = another;
        another.other = one;
    }

    @Override
    public void handlerAdded(ChannelHandlerContext added) {
        context = added;
    }

    @Override
    public void channelRead(ChannelHandlerContext own, Object bytes) {
        other.write((ByteBuf) bytes);
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext own) {
        other.outlet().flush();
    }

    @Override
    public void channelWritabilityChanged(ChannelHandlerContext own) {
        if (channel.isWritable() && stallDeadline != null && other.channel.isActive()) {
            stopDeadline();
            resumeOther();
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext own) {
        stopDeadline();
        pacer.reset();
        other.closeWhenWritten();
        own.fireChannelInactive();
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext own, Throwable cause) {
        own.close();
    }

    private void resumeOther() {
        if (channel.isWritable() && !pacer.isWaiting()) {
            other.channel.config().setAutoRead(true);
        }
    }

    private void write(ByteBuf bytes) {
        pacer.count(bytes.readableBytes());
        if (pacer.isWaiting()) {
            other.channel.config().setAutoRead(false);
        }
        DirectMemory.fitWriteBuffer(channel);
        outlet().write(bytes);
        if (!channel.isWritable()) {
            outlet().flush();
        }
        if (channel.isWritable() || !channel.isActive()) {
            return;
        }
        // A connection that has ended is read on although it is paused.
        if (DirectMemory.mayHold(channel.bytesBeforeWritable())) {
            other.channel.config().setAutoRead(false);
            startDeadline();
        } else {
            channel.close();
        }
    }

    private void closeWhenWritten() {
        if (channel.isActive()) {
            startDeadline();
            outlet().writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(ChannelFutureListener.CLOSE);
        }
    }

    /** Below the server's own handlers, which take the response for finished. */
    private ChannelHandlerContext outlet() {
        return requireNonNull(context);
    }

    private void startDeadline() {
        if (stallDeadline == null) {
            stallDeadline = channel.eventLoop().schedule(() -> channel.close(), stallTimeout.toNanos(), NANOSECONDS);
        }
    }

    private void stopDeadline() {
        if (stallDeadline != null) {
            stallDeadline.cancel(false);
            stallDeadline = null;
        }
    }
}
