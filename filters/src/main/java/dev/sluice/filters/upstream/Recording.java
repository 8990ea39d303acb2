package dev.sluice.filters.upstream;

import static java.util.Objects.requireNonNull;

import dev.sluice.filters.request.Rejection;
import dev.sluice.filters.request.RequestState;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Subscription;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.http.HttpStatus;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.FluxSink;

/**
 * Records a request's body as it streams, so that a second attempt can read it again and then go on with whatever the
 * first left unread. Past the limit the copy is dropped and the first outcome stands. Confined to the request's loop.
 */
public final class Recording extends BaseSubscriber<DataBuffer> {
    private static final String OUTGROWN = Recording.class.getName() + ".outgrown";
    private static final int MAX_PART_BYTES = 64 * 1024;

    private final ServerWebExchange exchange;
    private final RequestState state;
    private final int maxBytes;
    private byte[] bytes = new byte[0];
    private int size;
    private int position;
    private @Nullable FluxSink<DataBuffer> reader;
    private boolean subscribed;
    private boolean pulling;
    private boolean complete;
    private boolean outgrown;
    private @Nullable Throwable failure;

    private Recording(ServerWebExchange exchange, RequestState state, int maxBytes) {
        this.exchange = exchange;
        this.state = state;
        this.maxBytes = maxBytes;
    }

    /** An exchange whose body can be read more than once. */
    public static ServerWebExchange replayable(ServerWebExchange exchange, int maxBytes) {
        RequestState state = RequestState.of(exchange);
        if (!state.hasBody(exchange.getRequest())) {
            return exchange;
        }
        Recording recording = new Recording(exchange, state, maxBytes);
        state.atEnd(recording::dispose);
        return Bodies.change(
                exchange,
                source -> Flux.<DataBuffer>create(sink -> state.onLoop(() -> recording.attach(sink)))
                        .doOnDiscard(DataBuffer.class, DataBufferUtils::release));
    }

    public static boolean canReplay(ServerWebExchange exchange) {
        return exchange.getAttribute(OUTGROWN) == null;
    }

    private void attach(FluxSink<DataBuffer> sink) {
        if (outgrown) {
            sink.error(new Rejection(HttpStatus.BAD_GATEWAY, "The request's body is too large to be sent again."));
            return;
        }
        reader = sink;
        position = 0;
        // As a task of its own, so that a reader who asks from inside onNext does not re-enter the pump.
        sink.onRequest(parts -> state.loop().execute(this::pump));
    }

    private void pump() {
        FluxSink<DataBuffer> sink = reader;
        if (sink == null || sink.isCancelled()) {
            return;
        }
        while (position < size && sink.requestedFromDownstream() > 0) {
            int length = Math.min(MAX_PART_BYTES, size - position);
            position += length;
            sink.next(exchange.getResponse()
                    .bufferFactory()
                    .wrap(ByteBuffer.wrap(bytes, position - length, length).slice()));
        }
        if (position < size) {
            return;
        }
        if (failure != null) {
            sink.error(failure);
        } else if (complete) {
            sink.complete();
        } else if (!pulling && sink.requestedFromDownstream() > 0) {
            pull();
        }
    }

    private void pull() {
        pulling = true;
        if (subscribed) {
            request(1);
        } else {
            subscribed = true;
            exchange.getRequest().getBody().subscribe(this);
        }
    }

    @Override
    protected void hookOnSubscribe(Subscription subscription) {
        request(1);
    }

    @Override
    protected void hookOnNext(DataBuffer part) {
        fromSource(() -> accept(part));
    }

    @Override
    protected void hookOnComplete() {
        fromSource(() -> complete = true);
    }

    @Override
    protected void hookOnError(Throwable error) {
        fromSource(() -> failure = error);
    }

    private void fromSource(Runnable change) {
        state.loop().execute(() -> {
            change.run();
            pump();
        });
    }

    private void accept(DataBuffer part) {
        pulling = false;
        FluxSink<DataBuffer> sink = reader;
        int length = part.readableByteCount();
        // A part that arrives between two attempts is kept even past the limit, since the second has been promised.
        if (!outgrown && size + length > maxBytes && sink != null && !sink.isCancelled() && position == size) {
            outgrow();
        }
        if (outgrown) {
            requireNonNull(sink).next(part);
            return;
        }
        if (size + length > bytes.length) {
            bytes = Arrays.copyOf(bytes, Math.max(size + length, Math.min(maxBytes, 2 * size)));
        }
        part.read(bytes, size, length);
        size += length;
        DataBufferUtils.release(part);
    }

    private void outgrow() {
        outgrown = true;
        bytes = new byte[0];
        size = 0;
        position = 0;
        exchange.getAttributes().put(OUTGROWN, true);
        Attempts.stopRetries(exchange);
    }
}
