package dev.sluice.app.forward;

import dev.sluice.filters.request.Loops;
import io.netty.channel.Channel;
import io.netty.handler.codec.http.DefaultHttpContent;
import io.netty.handler.codec.http.LastHttpContent;
import java.util.function.Consumer;
import org.reactivestreams.Subscription;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.core.io.buffer.NettyDataBufferFactory;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Flux;

/** Writes a request's body to the upstream, one part at a time and no faster than the upstream reads. */
final class Upload extends BaseSubscriber<DataBuffer> {
    private final Channel channel;
    private final Consumer<Throwable> onFailure;
    private boolean flushScheduled;
    private boolean paused;
    private boolean complete;

    Upload(Channel channel, Consumer<Throwable> onFailure) {
        this.channel = channel;
        this.onFailure = onFailure;
    }

    void start(Flux<DataBuffer> body) {
        body.doOnDiscard(DataBuffer.class, DataBufferUtils::release).subscribe(this);
        flushSoon();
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

    @Override
    protected void hookOnSubscribe(Subscription subscription) {
        request(1);
    }

    @Override
    protected void hookOnNext(DataBuffer part) {
        Loops.run(channel.eventLoop(), () -> {
            channel.write(new DefaultHttpContent(NettyDataBufferFactory.toByteBuf(part)));
            flushSoon();
            paused = true;
            if (channel.isWritable()) {
                resume();
            }
        });
    }

    @Override
    protected void hookOnComplete() {
        Loops.run(channel.eventLoop(), () -> {
            complete = true;
            channel.writeAndFlush(LastHttpContent.EMPTY_LAST_CONTENT);
        });
    }

    @Override
    protected void hookOnError(Throwable error) {
        Loops.run(channel.eventLoop(), () -> onFailure.accept(error));
    }

    /** After the parts that are already here, so that a small request leaves in one packet. */
    private void flushSoon() {
        if (!flushScheduled && !complete) {
            flushScheduled = true;
            channel.eventLoop().execute(() -> {
                flushScheduled = false;
                channel.flush();
            });
        }
    }
}
