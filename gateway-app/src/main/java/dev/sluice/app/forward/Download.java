package dev.sluice.app.forward;

import static java.util.Objects.requireNonNull;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.HttpHeaders;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.FluxSink;

/** A response's body, between the upstream and the client. It reads no further ahead than a few parts. */
final class Download {
    private static final int READ_AHEAD_BYTES = 64 * 1024;

    private final EventLoop loop;
    private final Queue<ByteBuf> parts = new ArrayDeque<>(2);
    private @Nullable Channel source;
    private @Nullable FluxSink<ByteBuf> reader;
    private @Nullable Outlet outlet;
    private @Nullable Throwable failure;
    private HttpHeaders trailers = EmptyHttpHeaders.INSTANCE;
    private long bufferedBytes;
    private boolean complete;
    private boolean awaitingOutlet;

    /** The client's side. */
    interface Outlet {
        /** For a reader that is no client, and takes whatever it asks for. */
        Outlet BOTTOMLESS = new Outlet() {
            @Override
            public boolean hasRoom() {
                return true;
            }

            @Override
            public void whenRoom(Runnable task) {
                task.run();
            }
        };

        boolean hasRoom();

        /** Runs the task once, on any thread, when there is room again. */
        void whenRoom(Runnable task);
    }

    Download(EventLoop loop) {
        this.loop = loop;
    }

    void readFrom(Channel channel) {
        source = channel;
    }

    void add(ByteBuf part) {
        if (!part.isReadable()) {
            part.release();
            return;
        }
        parts.add(part);
        bufferedBytes += part.readableBytes();
        drain();
    }

    void complete(HttpHeaders trailingHeaders) {
        trailers = trailingHeaders;
        complete = true;
        source = null;
        drain();
    }

    void fail(Throwable cause) {
        failure = cause;
        source = null;
        discard();
        drain();
    }

    void discard() {
        parts.forEach(ByteBuf::release);
        parts.clear();
    }

    /** The whole body, if it has all arrived and has no trailers. The caller must release it. */
    @Nullable
    ByteBuf takeWhole() {
        if (!complete || !trailers.isEmpty() || failure != null) {
            return null;
        }
        ByteBuf whole = parts.size() == 1 ? parts.remove() : Unpooled.wrappedBuffer(parts.toArray(ByteBuf[]::new));
        parts.clear();
        return whole;
    }

    HttpHeaders trailers() {
        return trailers;
    }

    Flux<ByteBuf> stream(Outlet client) {
        return Flux.<ByteBuf>create(sink -> sink.onRequest(wanted -> loop.execute(() -> {
                    reader = sink;
                    outlet = client;
                    drain();
                })))
                .doOnDiscard(ByteBuf.class, ByteBuf::release);
    }

    private void drain() {
        FluxSink<ByteBuf> sink = reader;
        if (sink != null) {
            while (!parts.isEmpty() && sink.requestedFromDownstream() > 0 && outletHasRoom()) {
                ByteBuf part = parts.remove();
                bufferedBytes -= part.readableBytes();
                sink.next(part);
            }
            if (failure != null || (complete && parts.isEmpty())) {
                end(sink);
            }
        }
        if (source != null && source.config().isAutoRead() != (bufferedBytes < READ_AHEAD_BYTES)) {
            source.config().setAutoRead(bufferedBytes < READ_AHEAD_BYTES);
        }
    }

    private void end(FluxSink<ByteBuf> sink) {
        reader = null;
        if (failure == null) {
            sink.complete();
        } else if (!sink.isCancelled()) {
            sink.error(failure);
        }
    }

    /** The server asks for 128 parts at a time, which for a slow client would be megabytes held here. */
    private boolean outletHasRoom() {
        Outlet client = requireNonNull(outlet);
        if (client.hasRoom()) {
            return true;
        }
        if (!awaitingOutlet) {
            awaitingOutlet = true;
            client.whenRoom(() -> loop.execute(() -> {
                awaitingOutlet = false;
                drain();
            }));
        }
        return false;
    }
}
