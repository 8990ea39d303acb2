package dev.sluice.filters.upstream;

import dev.sluice.engine.RequestContext;
import dev.sluice.engine.request.MemoryBudget;
import dev.sluice.engine.request.Rejection;
import dev.sluice.filters.request.ExchangeView;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferFactory;
import reactor.core.publisher.Flux;
import reactor.core.publisher.FluxSink;

/**
 * Records a request's body as it streams, so that a second attempt can read it again and then go on with whatever the
 * first left unread. Past the limit, or when the node's memory budget is spent, the copy is dropped and the first
 * outcome stands.
 */
public final class ReplayableBody extends BodyPump {

    /** An array's header and its place in the list, which is most of what a tiny chunk takes. */
    private static final int BYTES_PER_PART = 32;

    private final RequestContext context;
    private final DataBufferFactory buffers;
    private final MemoryBudget.Reservation memory;
    private final int maxBytes;
    private final Runnable whenDropped;
    private List<byte[]> parts = new ArrayList<>(2);
    private long size;
    private int position;
    private boolean lastReader;
    private volatile boolean whole = true;

    /** The caller must close it. The task runs if the copy is given up for its size. */
    public ReplayableBody(ExchangeView request, int maxBytes, Runnable whenDropped) {
        super(Flux.defer(request.request()::getBody), request.context());
        this.context = request.context();
        this.buffers = request.response().bufferFactory();
        this.memory = MemoryBudget.NODE.optional();
        this.maxBytes = maxBytes;
        this.whenDropped = whenDropped;
    }

    /** Whether all that has been read so far can be read again. */
    public boolean isWhole() {
        return whole;
    }

    /** No further attempt will come, so the copy is freed as soon as the present reader is past it. */
    public void stop() {
        context.onLoop(() -> {
            lastReader = true;
            if (!parts.isEmpty() && (position == parts.size() || !hasReader())) {
                drop();
            }
        });
    }

    @Override
    protected boolean accepts(FluxSink<DataBuffer> sink) {
        position = 0;
        if (!whole) {
            sink.error(
                    new Rejection(HttpResponseStatus.BAD_GATEWAY, "The request's body was not kept to be sent again."));
        }
        return whole;
    }

    @Override
    protected void closed() {
        drop();
    }

    @Override
    protected boolean hasNext() {
        return position < parts.size() || super.hasNext();
    }

    @Override
    protected DataBuffer next() {
        if (position < parts.size()) {
            byte[] replayed = parts.get(position++);
            if (lastReader && position == parts.size()) {
                drop();
            }
            return buffers.wrap(replayed);
        }
        DataBuffer part = takeHeld();
        if (whole && !tryCopy(part)) {
            drop();
            whenDropped.run();
        }
        return part;
    }

    private boolean tryCopy(DataBuffer part) {
        int length = part.readableByteCount();
        if (lastReader || size + length > maxBytes || !memory.tryGrow((long) length + BYTES_PER_PART)) {
            return false;
        }
        byte[] copy = new byte[length];
        part.toByteBuffer(ByteBuffer.wrap(copy));
        parts.add(copy);
        position++;
        size += length;
        return true;
    }

    private void drop() {
        whole = false;
        parts = List.of();
        position = 0;
        memory.close();
    }
}
