package dev.sluice.app.forward;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.AdaptiveRecvByteBufAllocator;
import io.netty.channel.ChannelConfig;
import io.netty.util.UncheckedBooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * How much is read from a socket at once: as much as comes, up to what {@link DirectMemory} allows. Once the peer has
 * closed, Netty on epoll reads all that the kernel holds, paused or not, so a gate is asked before each read.
 */
final class ReadSizeAllocator extends AdaptiveRecvByteBufAllocator {
    private static final int READS_IN_A_ROW = 16;

    enum Read {
        ALLOWED,
        /** Reads nothing, as if nothing had arrived. */
        DECLINED,
        /** Reads nothing, as if the stream had ended. */
        ENDED
    }

    interface Gate {
        /** The first of a row is what an event asked for. On a paused channel, others follow only after a close. */
        Read before(boolean paused, boolean firstOfRow);
    }

    private final Gate gate;

    ReadSizeAllocator(int largestBytes, Gate gate) {
        super(DEFAULT_MINIMUM, DEFAULT_INITIAL, largestBytes);
        maxMessagesPerRead(READS_IN_A_ROW);
        this.gate = gate;
    }

    /** What a client has left unread when it hangs up is dropped if memory is tight. Its request is over anyway. */
    static ReadSizeAllocator ofClients() {
        return new ReadSizeAllocator(
                DirectMemory.USUAL_BUFFER_BYTES,
                (paused, firstOfRow) -> paused && !firstOfRow && DirectMemory.isTight() ? Read.ENDED : Read.ALLOWED);
    }

    @Override
    @SuppressWarnings("deprecation") // Netty's signature.
    public Handle newHandle() {
        return new Capped((ExtendedHandle) super.newHandle());
    }

    private final class Capped extends DelegatingHandle implements ExtendedHandle {
        private final ExtendedHandle adaptive;
        private @Nullable ChannelConfig channel;
        private Read read = Read.ALLOWED;
        private boolean firstOfRow;

        Capped(ExtendedHandle adaptive) {
            super(adaptive);
            this.adaptive = adaptive;
        }

        @Override
        public void reset(ChannelConfig config) {
            channel = config;
            firstOfRow = true;
            super.reset(config);
        }

        @Override
        public ByteBuf allocate(ByteBufAllocator allocator) {
            read = gate.before(channel != null && !channel.isAutoRead(), firstOfRow);
            firstOfRow = false;
            if (read != Read.ALLOWED) {
                return allocator.ioBuffer(0, 0);
            }
            int guess = guess();
            return allocator.ioBuffer(
                    guess <= DirectMemory.SMALLEST_BUFFER_BYTES ? guess : Math.min(guess, DirectMemory.bufferBytes()));
        }

        @Override
        public void lastBytesRead(int bytes) {
            super.lastBytesRead(
                    switch (read) {
                        case ALLOWED -> bytes;
                        case DECLINED -> 0;
                        case ENDED -> -1;
                    });
        }

        @Override
        public boolean continueReading(UncheckedBooleanSupplier moreMayCome) {
            return adaptive.continueReading(moreMayCome);
        }
    }
}
