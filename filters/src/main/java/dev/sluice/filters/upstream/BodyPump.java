package dev.sluice.filters.upstream;

import static java.util.Objects.requireNonNull;

import dev.sluice.engine.RequestContext;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Subscription;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferUtils;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.FluxSink;
import reactor.util.context.Context;

/**
 * Moves a body from its source to a reader, one part at a time, and lets a subclass decide what goes on and when. A
 * part has one owner at any moment: this class until the reader asks for it. Confined to the request's loop.
 */
public abstract class BodyPump {
    private final Flux<? extends DataBuffer> source;
    private final RequestContext context;
    private @Nullable SourceSubscriber subscriber;
    private @Nullable FluxSink<DataBuffer> reader;
    private @Nullable DataBuffer held;
    private @Nullable Throwable failure;
    private boolean pulling;
    private boolean complete;
    private boolean closed;
    private boolean pumping;
    private boolean pumpAgain;

    protected BodyPump(Flux<? extends DataBuffer> source, RequestContext context) {
        this.source = source;
        this.context = context;
    }

    /** The body as it leaves. Each subscriber takes the place of the one before. */
    public final Flux<DataBuffer> output() {
        return DiscardedParts.released(Flux.create(sink -> context.onLoop(() -> {
            if (accepts(sink)) {
                reader = sink;
                sink.onRequest(parts -> context.onLoop(this::pump));
            }
        })));
    }

    /** Lets go of the source and of the part that is held. It may be called on any thread. */
    public final void close() {
        context.onLoop(() -> {
            closed = true;
            reader = null;
            DataBufferUtils.release(held);
            held = null;
            if (subscriber != null) {
                subscriber.dispose();
            }
            closed();
        });
    }

    /** Prepares for a new reader, or tells it why it cannot be served. */
    protected abstract boolean accepts(FluxSink<DataBuffer> sink);

    protected abstract void closed();

    /** What the reader gets next, or null if it must wait until {@link #pump} is called again. */
    protected abstract @Nullable DataBuffer next();

    protected boolean hasNext() {
        return held != null;
    }

    /** The part that has come from the source and has not gone on. */
    protected final DataBuffer held() {
        return requireNonNull(held);
    }

    protected final DataBuffer takeHeld() {
        DataBuffer part = held();
        held = null;
        return part;
    }

    protected final boolean hasReader() {
        return reader != null && !reader.isCancelled();
    }

    /** In a loop, because both the reader and the source may call back from inside a step. */
    protected final void pump() {
        pumpAgain = true;
        if (pumping) {
            return;
        }
        pumping = true;
        try {
            while (pumpAgain && hasReader() && !closed) {
                pumpAgain = false;
                step(requireNonNull(reader));
            }
        } finally {
            pumping = false;
        }
    }

    private void step(FluxSink<DataBuffer> sink) {
        boolean wanted = sink.requestedFromDownstream() > 0;
        if (hasNext()) {
            DataBuffer part = wanted ? next() : null;
            if (part != null) {
                pumpAgain = true;
                sink.next(part);
            }
        } else if (failure != null) {
            reader = null;
            sink.error(failure);
        } else if (complete) {
            reader = null;
            sink.complete();
        } else if (wanted && !pulling) {
            pull(sink);
        }
    }

    private void pull(FluxSink<DataBuffer> sink) {
        pulling = true;
        if (subscriber == null) {
            subscriber = new SourceSubscriber(Context.of(sink.contextView()));
            source.subscribe(subscriber);
        } else {
            subscriber.request(1);
        }
    }

    private final class SourceSubscriber extends BaseSubscriber<DataBuffer> {
        private final Context reactorContext;

        SourceSubscriber(Context reactorContext) {
            this.reactorContext = reactorContext;
        }

        @Override
        public Context currentContext() {
            return reactorContext;
        }

        @Override
        protected void hookOnSubscribe(Subscription subscription) {
            request(1);
        }

        @Override
        protected void hookOnNext(DataBuffer part) {
            change(() -> {
                pulling = false;
                if (closed) {
                    DataBufferUtils.release(part);
                } else {
                    held = part;
                }
            });
        }

        @Override
        protected void hookOnComplete() {
            change(() -> complete = true);
        }

        @Override
        protected void hookOnError(Throwable error) {
            change(() -> failure = error);
        }

        private void change(Runnable change) {
            context.onLoop(() -> {
                change.run();
                pump();
            });
        }
    }
}
