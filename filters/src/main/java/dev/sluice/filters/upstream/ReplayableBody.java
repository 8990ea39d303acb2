package dev.sluice.filters.upstream;

import dev.sluice.filters.request.MemoryBudget;
import dev.sluice.filters.request.Rejection;
import dev.sluice.filters.request.RequestContext;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferFactory;
import org.springframework.http.HttpStatus;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.FluxSink;
import reactor.core.publisher.Mono;

/**
 * Records a request's body as it streams, so that a second attempt can read it again and then go on with whatever the
 * first left unread. Past the limit, or when the node's memory budget is spent, the copy is dropped and the first
 * outcome stands.
 */
public final class ReplayableBody extends BodyPump {
    private static final String DROPPED = ReplayableBody.class.getName() + ".dropped";
    /** An array's header and its place in the list, which is most of what a tiny chunk takes. */
    private static final int BYTES_PER_PART = 32;

    private final RequestContext state;
    private final DataBufferFactory buffers;
    private final MemoryBudget.Reservation memory;
    private final int maxBytes;
    private final Runnable whenDropped;
    private List<byte[]> parts = new ArrayList<>(2);
    private long size;
    private int position;
    private boolean lastReader;
    private volatile boolean whole = true;

    private ReplayableBody(ServerWebExchange exchange, int maxBytes, Runnable whenDropped) {
        super(Flux.defer(exchange.getRequest()::getBody), RequestContext.of(exchange));
        this.state = RequestContext.of(exchange);
        this.buffers = exchange.getResponse().bufferFactory();
        this.memory = MemoryBudget.NODE.optional();
        this.maxBytes = maxBytes;
        this.whenDropped = whenDropped;
    }

    /** A recording that only its caller replays. The caller must close it. */
    public static ReplayableBody of(ServerWebExchange exchange, int maxBytes) {
        return new ReplayableBody(exchange, maxBytes, () -> {});
    }

    /** An exchange whose body can be read more than once, until its response begins. */
    public static ServerWebExchange replayable(ServerWebExchange exchange, int maxBytes) {
        RequestContext state = RequestContext.of(exchange);
        if (!state.hasBody(exchange.getRequest())) {
            return exchange;
        }
        ReplayableBody recording = new ReplayableBody(exchange, maxBytes, () -> {
            exchange.getAttributes().put(DROPPED, true);
            Attempts.stopRetries(exchange);
        });
        state.atEnd(recording::close);
        exchange.getResponse().beforeCommit(() -> {
            recording.stop();
            return Mono.empty();
        });
        return Bodies.change(exchange, source -> recording.output());
    }

    public static boolean canReplay(ServerWebExchange exchange) {
        return exchange.getAttribute(DROPPED) == null;
    }

    /** Whether all that has been read so far can be read again. */
    public boolean isWhole() {
        return whole;
    }

    /** No further attempt will come, so the copy is freed as soon as the present reader is past it. */
    public void stop() {
        state.onLoop(() -> {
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
            sink.error(new Rejection(HttpStatus.BAD_GATEWAY, "The request's body was not kept to be sent again."));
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
