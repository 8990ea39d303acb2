package dev.sluice.app.forward;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** The parts of a body that have been read and not passed on. It owns them until they are taken. */
final class PartQueue {
    /** Beyond this many parts, tiny ones are joined: one read of them would else take megabytes of heap. */
    private static final int FEW_PARTS = 8;

    private static final int TINY_BYTES = 512;

    private final Queue<ByteBuf> parts = new ArrayDeque<>(2);
    private @Nullable ByteBuf joined;
    private long bytes;

    void add(ByteBuf part) {
        int length = part.readableBytes();
        bytes += length;
        if (parts.size() < FEW_PARTS || length > TINY_BYTES) {
            joined = null;
            parts.add(part);
            return;
        }
        if (joined == null || joined.writableBytes() < length) {
            joined = part.alloc().ioBuffer(DirectMemory.SMALLEST_BUFFER_BYTES);
            parts.add(joined);
        }
        joined.writeBytes(part);
        part.release();
    }

    @Nullable
    ByteBuf poll() {
        ByteBuf part = parts.poll();
        if (part != null) {
            bytes -= part.readableBytes();
        }
        return part;
    }

    ByteBuf takeAll() {
        ByteBuf all = parts.size() == 1 ? parts.remove() : Unpooled.wrappedBuffer(parts.toArray(ByteBuf[]::new));
        parts.clear();
        bytes = 0;
        return all;
    }

    void release() {
        parts.forEach(ByteBuf::release);
        parts.clear();
        bytes = 0;
    }

    long bytes() {
        return bytes;
    }
}
