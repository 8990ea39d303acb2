package dev.sluice.filters.reply;

import dev.sluice.filters.request.MemoryBudget;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A body while it is being copied. The copy is given up if it grows too large, or the memory budget is spent. */
final class StaleBody {
    private static final int MAX_PARTS = 4096;

    private final MemoryBudget.Reservation memory;
    private final List<byte[]> parts = new ArrayList<>(1);
    private int bytes;
    private boolean givenUp;

    StaleBody(MemoryBudget.Reservation memory) {
        this.memory = memory;
    }

    void append(ByteBuf part) {
        for (int at = part.readerIndex(); at < part.writerIndex() && !givenUp; at += StaleCopy.PART_BYTES) {
            int length = Math.min(StaleCopy.PART_BYTES, part.writerIndex() - at);
            if (bytes + length <= StaleStore.MAX_BODY_BYTES
                    && parts.size() < MAX_PARTS
                    && memory.tryGrow((long) length + StaleCopy.PART_OVERHEAD_BYTES)) {
                parts.add(ByteBufUtil.getBytes(part, at, length));
                bytes += length;
            } else {
                givenUp = true;
                release();
            }
        }
    }

    /** Null if the copy was given up. */
    @Nullable
    StaleCopy finish(String headerLines, Duration age) {
        StaleCopy copy = givenUp ? null : new StaleCopy(headerLines, List.copyOf(parts), bytes, age);
        release();
        return copy;
    }

    private void release() {
        parts.clear();
        memory.close();
    }
}
