package dev.sluice.app.forward;

import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufAllocatorMetric;
import io.netty.buffer.ByteBufAllocatorMetricProvider;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.channel.WriteBufferWaterMark;
import io.netty.channel.socket.SocketChannel;
import io.netty.util.internal.PlatformDependent;

/**
 * Sizes buffers by how much direct memory is in use. Large ones halve the cost of a large transfer, but a transfer
 * whose reader is slow keeps one read and one write buffer for as long as it waits.
 */
final class DirectMemory {
    static final int SMALLEST_BUFFER_BYTES = 4 * 1024;
    static final int USUAL_BUFFER_BYTES = 64 * 1024;
    static final int LARGEST_BUFFER_BYTES = 256 * 1024;

    private static final ByteBufAllocatorMetric BUFFERS =
            ((ByteBufAllocatorMetricProvider) ByteBufAllocator.DEFAULT).metric();
    private static final long MAX_BYTES = PlatformDependent.maxDirectMemory();
    /** A buffer takes this fraction of what is left of the first third. The rest is for thousands of small ones. */
    private static final int SHARE_DIVISOR = 64;
    /** In place of the megabytes that the kernel would keep for each slow reader, and charge to the container. */
    private static final int SMALL_SEND_BUFFER_BYTES = 128 * 1024;

    private DirectMemory() {}

    static int bufferBytes() {
        long share = Math.max(SMALLEST_BUFFER_BYTES, (MAX_BYTES / 3 - BUFFERS.usedDirectMemory()) / SHARE_DIVISOR);
        return Integer.highestOneBit((int) Math.min(LARGEST_BUFFER_BYTES, share));
    }

    static boolean isTight() {
        return bufferBytes() == SMALLEST_BUFFER_BYTES;
    }

    /** Whether a transfer may wait for its reader with this many bytes in hand, or must be ended to save the others. */
    static boolean mayHold(long bytes) {
        return BUFFERS.usedDirectMemory() < (bytes <= USUAL_BUFFER_BYTES ? MAX_BYTES / 8 * 7 : MAX_BYTES / 2);
    }

    /** Sets how much may be written to the channel before it stops being writable. */
    static void fitWriteBuffer(Channel channel) {
        int bytes = Math.min(USUAL_BUFFER_BYTES, bufferBytes());
        if (channel.config().getWriteBufferHighWaterMark() != bytes) {
            channel.config().setWriteBufferWaterMark(new WriteBufferWaterMark(bytes / 2, bytes));
            if (bytes == SMALLEST_BUFFER_BYTES && channel instanceof SocketChannel && channel.isActive()) {
                channel.config().setOption(ChannelOption.SO_SNDBUF, SMALL_SEND_BUFFER_BYTES);
            }
        }
    }
}
