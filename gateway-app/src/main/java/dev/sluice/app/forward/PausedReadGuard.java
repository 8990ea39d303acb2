package dev.sluice.app.forward;

import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;

/**
 * Keeps a paused upstream channel from being read, also when the upstream has closed. It may do so with megabytes still
 * on their way to a slow client, and the kernel can hold those.
 */
final class PausedReadGuard extends ChannelOutboundHandlerAdapter implements ReadSizeAllocator.Gate {
    /** One event makes Netty try twice. If it goes on trying, an error is waking the loop, and only reading ends that. */
    private static final int MAX_DECLINED_IN_A_ROW = 3;

    private final Channel channel;
    private int declinedInARow;
    private boolean unwatched;
    private boolean registering;

    private PausedReadGuard(Channel channel) {
        this.channel = channel;
    }

    /** Call it before the channel's first read. */
    static void addTo(Channel channel) {
        PausedReadGuard pause = new PausedReadGuard(channel);
        channel.config().setRecvByteBufAllocator(new ReadSizeAllocator(DirectMemory.LARGEST_BUFFER_BYTES, pause));
        channel.pipeline().addFirst(pause);
    }

    @Override
    public void read(ChannelHandlerContext context) {
        if (registering || !channel.config().isAutoRead()) {
            return;
        }
        if (!unwatched) {
            context.read();
            return;
        }
        // After a declined read, Netty takes the socket out of epoll and cannot put it back. Registering anew does.
        unwatched = false;
        registering = true;
        context.deregister()
                .addListener(left -> channel.eventLoop().register(channel).addListener(back -> {
                    registering = false;
                    channel.flush();
                }));
    }

    @Override
    public ReadSizeAllocator.Read before(boolean paused, boolean firstOfRow) {
        boolean declines = paused && declinedInARow < MAX_DECLINED_IN_A_ROW;
        declinedInARow = declines ? declinedInARow + 1 : 0;
        unwatched |= declines;
        return declines ? ReadSizeAllocator.Read.DECLINED : ReadSizeAllocator.Read.ALLOWED;
    }
}
