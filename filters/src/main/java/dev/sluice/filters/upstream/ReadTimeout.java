package dev.sluice.filters.upstream;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import java.time.Duration;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.support.TimeoutException;

/**
 * Fails an upstream's channel on which nothing moves for too long. Unlike Netty's own handler, it does not count the
 * time in which the gateway holds the upstream back, or is still sending to it.
 */
public final class ReadTimeout extends ChannelDuplexHandler {
    private final Duration timeout;
    private long sinceNanos;
    private @Nullable Future<?> timer;

    public ReadTimeout(Duration timeout) {
        this.timeout = timeout;
    }

    @Override
    public void handlerAdded(ChannelHandlerContext context) {
        sinceNanos = context.executor().ticker().nanoTime();
        checkAfter(timeout.toNanos(), context);
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        if (timer != null) {
            timer.cancel(false);
        }
    }

    /** Netty asks for more after everything that it has read, and when a pause ends. */
    @Override
    public void read(ChannelHandlerContext context) {
        sinceNanos = context.executor().ticker().nanoTime();
        context.read();
    }

    @Override
    public void flush(ChannelHandlerContext context) {
        sinceNanos = context.executor().ticker().nanoTime();
        context.flush();
    }

    private void checkAfter(long nanos, ChannelHandlerContext context) {
        timer = context.executor().schedule(() -> check(context), nanos, NANOSECONDS);
    }

    private void check(ChannelHandlerContext context) {
        long nowNanos = context.executor().ticker().nanoTime();
        long silentNanos = context.channel().config().isAutoRead() ? nowNanos - sinceNanos : 0;
        if (silentNanos < timeout.toNanos()) {
            checkAfter(timeout.toNanos() - silentNanos, context);
        } else {
            context.fireExceptionCaught(
                    new TimeoutException("nothing more of the response within " + timeout.toMillis() + " ms"));
            context.close();
        }
    }
}
