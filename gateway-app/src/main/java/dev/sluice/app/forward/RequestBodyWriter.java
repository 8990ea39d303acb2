package dev.sluice.app.forward;

import dev.sluice.engine.request.EventLoops;
import dev.sluice.engine.request.Rejection;
import dev.sluice.filters.upstream.DiscardedParts;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.handler.codec.http.DefaultHttpContent;
import io.netty.handler.codec.http.DefaultLastHttpContent;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.util.ReferenceCountUtil;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Subscription;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.NettyDataBufferFactory;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Flux;

/**
 * Writes a request's body to the upstream, one part at a time and no faster than the upstream reads. A body that is not
 * as long as the request says never arrives complete, since the upstream would take its rest for the next request.
 */
final class RequestBodyWriter extends BaseSubscriber<DataBuffer> {
    private final Channel channel;
    private final long statedBytes;
    private final Consumer<Throwable> onFailure;
    private @Nullable ByteBuf lastPart;
    private long bytes;
    private boolean flushScheduled;
    private boolean paused;
    private boolean complete;
    private boolean stopped;

    /** The stated length is negative for a chunked body. */
    RequestBodyWriter(Channel channel, long statedBytes, Consumer<Throwable> onFailure) {
        this.channel = channel;
        this.statedBytes = statedBytes;
        this.onFailure = onFailure;
    }

    void start(Flux<DataBuffer> body) {
        // One flush after the parts that are already here, so that a small request leaves in one packet.
        flushScheduled = true;
        DiscardedParts.released(body).subscribe(this);
        flush();
    }

    boolean isComplete() {
        return complete;
    }

    void resume() {
        if (paused) {
            paused = false;
            request(1);
        }
    }

    void stop() {
        stopped = true;
        dispose();
        ReferenceCountUtil.release(lastPart);
        lastPart = null;
    }

    @Override
    protected void hookOnSubscribe(Subscription subscription) {
        request(1);
    }

    @Override
    protected void hookOnNext(DataBuffer part) {
        EventLoops.run(channel.eventLoop(), () -> accept(NettyDataBufferFactory.toByteBuf(part)));
    }

    @Override
    protected void hookOnComplete() {
        whileRunning(() -> {
            if (bytes < statedBytes) {
                onFailure.accept(wrongLength());
                return;
            }
            LastHttpContent end =
                    lastPart == null ? LastHttpContent.EMPTY_LAST_CONTENT : new DefaultLastHttpContent(lastPart);
            lastPart = null;
            complete = true;
            channel.writeAndFlush(end);
        });
    }

    @Override
    protected void hookOnError(Throwable error) {
        whileRunning(() -> onFailure.accept(error));
    }

    private void whileRunning(Runnable task) {
        EventLoops.run(channel.eventLoop(), () -> {
            if (!stopped) {
                task.run();
            }
        });
    }

    private void accept(ByteBuf part) {
        bytes += part.readableBytes();
        if (stopped) {
            part.release();
        } else if (statedBytes >= 0 && bytes > statedBytes) {
            part.release();
            onFailure.accept(wrongLength());
        } else if (!part.isReadable()) {
            part.release();
            request(1);
        } else if (bytes == statedBytes) {
            lastPart = part;
            request(1);
        } else {
            write(part);
        }
    }

    private void write(ByteBuf part) {
        DirectMemory.fitWriteBuffer(channel);
        channel.write(new DefaultHttpContent(part));
        if (!channel.isWritable()) {
            channel.flush();
        } else if (!flushScheduled) {
            flushScheduled = true;
            channel.eventLoop().execute(this::flush);
        }
        paused = true;
        if (channel.isWritable()) {
            resume();
        } else if (!DirectMemory.mayHold(0)) {
            onFailure.accept(new Rejection(
                    HttpResponseStatus.SERVICE_UNAVAILABLE, "No memory is left to wait for a slow upstream."));
        }
    }

    private void flush() {
        flushScheduled = false;
        if (!complete && !stopped) {
            channel.flush();
        }
    }

    private static Rejection wrongLength() {
        return new Rejection(
                HttpResponseStatus.INTERNAL_SERVER_ERROR, "A filter has left the request with a wrong Content-Length.");
    }
}
