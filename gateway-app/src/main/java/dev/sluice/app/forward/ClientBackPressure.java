package dev.sluice.app.forward;

import dev.sluice.engine.request.EventLoops;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;

/** The client's channel as a download sees it. Confined to the download's loop. */
final class ClientBackPressure implements ResponseBodyReader.Outlet {
    private final Channel channel;
    private long bytesOnTheirWay;

    ClientBackPressure(Channel channel) {
        this.channel = channel;
    }

    @Override
    public boolean hasRoomAfter(int bytes) {
        if (channel.eventLoop().inEventLoop()) {
            DirectMemory.fitWriteBuffer(channel);
            return channel.isWritable();
        }
        // From a fixed pool's loop, the channel knows of these bytes only once its own loop has had a turn.
        bytesOnTheirWay += bytes;
        return channel.isWritable() && bytesOnTheirWay < DirectMemory.bufferBytes();
    }

    @Override
    public void whenRoom(Runnable task) {
        bytesOnTheirWay = 0;
        EventLoops.run(channel.eventLoop(), () -> {
            DirectMemory.fitWriteBuffer(channel);
            if (channel.isWritable()) {
                task.run();
            } else if (channel.isActive()) {
                channel.pipeline().addFirst(new Wait(task));
            }
        });
    }

    private static final class Wait extends ChannelInboundHandlerAdapter {
        private final Runnable task;

        Wait(Runnable task) {
            this.task = task;
        }

        @Override
        public void channelWritabilityChanged(ChannelHandlerContext context) {
            context.fireChannelWritabilityChanged();
            if (context.channel().isWritable() && !context.isRemoved()) {
                context.pipeline().remove(this);
                task.run();
            }
        }
    }
}
