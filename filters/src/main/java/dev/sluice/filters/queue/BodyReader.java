package dev.sluice.filters.queue;

import dev.sluice.engine.request.MemoryBudget;
import dev.sluice.engine.request.Rejection;
import dev.sluice.filters.request.ExchangeView;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferUtils;
import reactor.core.publisher.Mono;

/** Reads a request's whole body into memory from the node's budget. */
final class BodyReader {
    /** The body cannot be held. */
    static final class NoRoom extends RuntimeException {
        private final boolean tooLarge;

        NoRoom(boolean tooLarge) {
            super(null, null, false, false);
            this.tooLarge = tooLarge;
        }

        /** If not, it may fit later. */
        boolean isTooLarge() {
            return tooLarge;
        }
    }

    private final MemoryBudget.Reservation memory;
    private final int maxBytes;
    private byte[] bytes = new byte[0];
    private int size;

    private BodyReader(MemoryBudget.Reservation memory, int maxBytes) {
        this.memory = memory;
        this.maxBytes = maxBytes;
    }

    /** A body that announces its length is refused before any of it is read. */
    static Mono<ByteBuffer> read(ExchangeView request, int maxBytes) {
        return Mono.defer(() -> {
            BodyReader reader = new BodyReader(request.context().reserveNecessary(), maxBytes);
            long length = request.request().getHeaders().getContentLength();
            reader.makeRoom(length, length);
            return request.request().getBody().map(reader::append).then(Mono.fromSupplier(() -> reader.whole(length)));
        });
    }

    private ByteBuffer whole(long announcedLength) {
        if (size < announcedLength) {
            throw new Rejection(HttpResponseStatus.BAD_REQUEST, "The request's body ended before its Content-Length.");
        }
        return ByteBuffer.wrap(bytes, 0, size);
    }

    private int append(DataBuffer part) {
        try {
            int length = part.readableByteCount();
            makeRoom((long) size + length, 2L * size);
            part.read(bytes, size, length);
            size += length;
            return size;
        } finally {
            DataBufferUtils.release(part);
        }
    }

    private void makeRoom(long needed, long wanted) {
        if (needed > maxBytes) {
            throw new NoRoom(true);
        }
        if (needed > bytes.length) {
            int capacity = (int) Math.min(maxBytes, Math.max(needed, wanted));
            if (!memory.tryGrow(capacity - bytes.length)) {
                throw new NoRoom(false);
            }
            bytes = Arrays.copyOf(bytes, capacity);
        }
    }
}
