package dev.sluice.app.forward;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.sluice.filters.request.Loops;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.time.Duration;
import java.util.concurrent.Future;

/** The client's channel as a download sees it. A client that takes nothing for too long is disconnected. */
record ClientOutlet(Channel channel, Duration stallTimeout) implements Download.Outlet {
    @Override
    public boolean hasRoom() {
        return channel.isWritable();
    }

    @Override
    public void whenRoom(Runnable task) {
        Loops.run(channel.eventLoop(), () -> {
            if (channel.isWritable()) {
                task.run();
            } else if (channel.isActive()) {
                channel.pipeline()
                        .addFirst(new Wait(
                                task,
                                channel.eventLoop()
                                        .schedule(() -> channel.close(), stallTimeout.toNanos(), NANOSECONDS)));
            }
        });
    }

    private static final class Wait extends ChannelInboundHandlerAdapter {
        private final Runnable task;
        private final Future<?> deadline;

        Wait(Runnable task, Future<?> deadline) {
            this.task = task;
            this.deadline = deadline;
        }

        @Override
        public void channelWritabilityChanged(ChannelHandlerContext context) {
            context.fireChannelWritabilityChanged();
            if (context.channel().isWritable() && !context.isRemoved()) {
                context.pipeline().remove(this);
                task.run();
            }
        }

        @Override
        public void handlerRemoved(ChannelHandlerContext context) {
            deadline.cancel(false);
        }
    }
}
