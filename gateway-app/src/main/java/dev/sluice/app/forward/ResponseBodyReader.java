package dev.sluice.app.forward;

import dev.sluice.filters.upstream.DiscardedParts;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import io.netty.handler.codec.compression.DecompressionException;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.HttpHeaders;
import java.io.IOException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.FluxSink;

/** A response's body, between the upstream and the client. It reads only while the client can take more. */
final class ResponseBodyReader {

    private final EventLoop loop;
    private final Consumer<Throwable> endCall;
    private final PartQueue parts = new PartQueue();
    private final TransferPacer pacer;
    private @Nullable Channel source;
    private @Nullable Decompression decompression;
    private @Nullable FluxSink<ByteBuf> reader;
    private Outlet outlet = Outlet.BOTTOMLESS;
    private @Nullable Throwable failure;
    private HttpHeaders trailers = EmptyHttpHeaders.INSTANCE;
    private boolean decompressedAll;
    private boolean complete;
    private boolean discarded;
    private boolean awaitingOutlet;

    /** The client's side. */
    interface Outlet {
        /** For a reader that is no client, and takes whatever it asks for. */
        Outlet BOTTOMLESS = new Outlet() {
            @Override
            public boolean hasRoomAfter(int bytes) {
                return true;
            }

            @Override
            public void whenRoom(Runnable task) {
                task.run();
            }
        };

        /** Whether more may follow these bytes, which have just been passed on. */
        boolean hasRoomAfter(int bytes);

        /** Runs the task once, on any thread, when there is room again. */
        void whenRoom(Runnable task);
    }

    /** The consumer is told when the download itself cannot go on. */
    ResponseBodyReader(EventLoop loop, Consumer<Throwable> endCall) {
        this.loop = loop;
        this.endCall = endCall;
        this.pacer = new TransferPacer(loop, this::drain);
    }

    /** The channel to pause and resume; null once the body has all been read from it. */
    void readFrom(@Nullable Channel channel) {
        source = channel;
    }

    void decompressWith(@Nullable Decompression method) {
        decompression = method;
    }

    void add(ByteBuf part) {
        if (!part.isReadable()) {
            part.release();
            return;
        }
        parts.add(part);
        decompressedAll = false;
        drain();
    }

    void complete(HttpHeaders trailingHeaders) {
        trailers = trailingHeaders;
        complete = true;
        decompressedAll = false;
        drain();
    }

    void fail(Throwable cause) {
        failure = cause;
        discard();
        drain();
    }

    void discard() {
        discarded = true;
        pacer.reset();
        source = null;
        parts.release();
        if (decompression != null) {
            decompression.close();
            decompression = null;
        }
    }

    /** The whole body, if it has all arrived and has no trailers. The caller must release it. */
    @Nullable
    ByteBuf takeWhole() {
        return complete && trailers.isEmpty() && !discarded && decompression == null ? parts.takeAll() : null;
    }

    HttpHeaders trailers() {
        return trailers;
    }

    Flux<ByteBuf> stream(Outlet client) {
        return DiscardedParts.released(Flux.create(sink -> sink.onRequest(wanted -> loop.execute(() -> {
            reader = sink;
            outlet = client;
            drain();
        }))));
    }

    private void drain() {
        FluxSink<ByteBuf> sink = reader;
        if (sink != null && !sink.isCancelled()) {
            passOn(sink);
            // Unless the end has been signalled meanwhile.
            if (reader != null && (failure != null || (complete && !discarded && !holdsMore()))) {
                end(sink);
            }
        }
        if (source != null) {
            pauseOrResume(source);
        }
    }

    private void passOn(FluxSink<ByteBuf> sink) {
        while (!isWaiting() && sink.requestedFromDownstream() > 0) {
            ByteBuf part = next();
            if (part == null) {
                return;
            }
            int bytes = part.readableBytes();
            pacer.count(bytes);
            sink.next(part);
            // The server asks for 128 parts at a time, which for a slow client would be megabytes held here.
            if (!outlet.hasRoomAfter(bytes)) {
                awaitingOutlet = true;
                outlet.whenRoom(() -> loop.execute(this::goOn));
            }
        }
    }

    private boolean isWaiting() {
        return awaitingOutlet || pacer.isWaiting();
    }

    private void goOn() {
        awaitingOutlet = false;
        drain();
    }

    private @Nullable ByteBuf next() {
        if (decompression == null) {
            return parts.poll();
        }
        try {
            ByteBuf piece = decompression.next(parts::poll, complete);
            decompressedAll = piece == null;
            return piece;
        } catch (DecompressionException e) {
            giveUp(new IOException("the upstream's compressed body is damaged", e));
            return null;
        }
    }

    private boolean holdsMore() {
        return decompression == null ? parts.bytes() > 0 : !decompressedAll;
    }

    /** Until the reader comes it reads a little ahead, so that a small body can be written whole. */
    private void pauseOrResume(Channel channel) {
        boolean paused = reader != null
                ? isWaiting() || holdsMore()
                : parts.bytes() >= DirectMemory.SMALLEST_BUFFER_BYTES
                        && parts.bytes() >= Math.min(DirectMemory.USUAL_BUFFER_BYTES, DirectMemory.bufferBytes());
        if (paused && !DirectMemory.mayHold(parts.bytes())) {
            giveUp(new IOException("no memory is left to wait for a slow client"));
        } else if (channel.config().isAutoRead() == paused) {
            channel.config().setAutoRead(!paused);
        }
    }

    private void giveUp(Throwable cause) {
        endCall.accept(cause);
        fail(cause);
    }

    private void end(FluxSink<ByteBuf> sink) {
        reader = null;
        if (failure == null) {
            sink.complete();
        } else if (!sink.isCancelled()) {
            sink.error(failure);
        }
    }
}
