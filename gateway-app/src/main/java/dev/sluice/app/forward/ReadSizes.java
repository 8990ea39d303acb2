package dev.sluice.app.forward;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufAllocatorMetric;
import io.netty.buffer.ByteBufAllocatorMetricProvider;
import io.netty.channel.AdaptiveRecvByteBufAllocator;
import io.netty.util.UncheckedBooleanSupplier;
import io.netty.util.internal.PlatformDependent;

/**
 * How much is read from an upstream at once. Large reads halve the cost of a large download, but a slow client keeps
 * what was read for it in memory, so they are made only while buffers take little of that.
 */
final class ReadSizes extends AdaptiveRecvByteBufAllocator {
    static final int LARGE_BYTES = 256 * 1024;

    private static final ByteBufAllocatorMetric BUFFERS =
            ((ByteBufAllocatorMetricProvider) ByteBufAllocator.DEFAULT).metric();
    private static final long LITTLE_MEMORY_BYTES = PlatformDependent.maxDirectMemory() / 8;
    private static final int READS_IN_A_ROW = 16;

    ReadSizes() {
        super(DEFAULT_MINIMUM, DEFAULT_INITIAL, LARGE_BYTES);
        maxMessagesPerRead(READS_IN_A_ROW);
    }

    @Override
    @SuppressWarnings("deprecation") // Netty's signature.
    public Handle newHandle() {
        return new Capped((ExtendedHandle) super.newHandle());
    }

    private static final class Capped extends DelegatingHandle implements ExtendedHandle {
        private final ExtendedHandle adaptive;

        Capped(ExtendedHandle adaptive) {
            super(adaptive);
            this.adaptive = adaptive;
        }

        @Override
        public ByteBuf allocate(ByteBufAllocator allocator) {
            boolean capped = guess() > DEFAULT_MAXIMUM && BUFFERS.usedDirectMemory() > LITTLE_MEMORY_BYTES;
            return allocator.ioBuffer(capped ? DEFAULT_MAXIMUM : guess());
        }

        @Override
        public boolean continueReading(UncheckedBooleanSupplier moreMayCome) {
            return adaptive.continueReading(moreMayCome);
        }
    }
}
