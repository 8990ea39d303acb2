package dev.sluice.app.forward;

import static java.util.Objects.requireNonNull;

import dev.sluice.filters.request.Loops;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpStatusClass;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.util.ReferenceCountUtil;
import io.netty.util.concurrent.Future;
import java.io.IOException;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.springframework.core.io.buffer.DataBuffer;
import reactor.core.publisher.Flux;
import reactor.core.publisher.MonoSink;

/** One request to an upstream, and its response. Apart from {@link #abort}, it is confined to its loop. */
final class UpstreamCall implements Pool.Borrower, Relay.Listener {
    /**
     * What to send.
     *
     * @param body null for a request without one
     * @param repeatable whether it is safe, and still possible, to send it a second time
     */
    record Request(
            Origin origin,
            HttpRequest head,
            @Nullable Flux<DataBuffer> body,
            int connectTimeoutMillis,
            BooleanSupplier repeatable) {}

    private final Request request;
    private final Pools pools;
    private final EventLoop loop;
    private final Download download;
    private @Nullable MonoSink<Void> caller;
    private @Nullable Pool pool;
    private @Nullable Wire wire;
    private @Nullable Upload upload;
    private @Nullable HttpResponse response;
    private boolean heardAnything;
    private boolean resending;
    private boolean over;

    UpstreamCall(Request request, Pools pools, EventLoop requestLoop) {
        this.request = request;
        this.pools = pools;
        this.loop = pools.loopFor(request.origin(), requestLoop);
        this.download = new Download(loop);
    }

    /** Succeeds once the headers are in, together with as much of the body as came with them. */
    void start(MonoSink<Void> sink) {
        caller = sink;
        sink.onCancel(this::abort);
        Loops.run(loop, () -> {
            if (!over) {
                pool = pools.of(request.origin(), loop);
                pool.borrow(this);
            }
        });
    }

    EventLoop loop() {
        return loop;
    }

    HttpResponse response() {
        return requireNonNull(response);
    }

    Download download() {
        return download;
    }

    void abort() {
        Loops.run(loop, () -> {
            finish(false);
            download.discard();
        });
    }

    @Override
    public int connectTimeoutMillis() {
        return request.connectTimeoutMillis();
    }

    @Override
    public boolean wantsNewConnection() {
        return resending;
    }

    @Override
    public void lent(Wire lent) {
        if (over) {
            requireNonNull(pool).giveBack(lent, true);
        } else {
            wire = lent;
            lent.attach(this);
        }
    }

    @Override
    public void connected(Channel channel) {
        download.readFrom(channel);
        if (request.body() == null) {
            channel.writeAndFlush(request.head()).addListener(this::checkHeadWritten);
        } else {
            channel.write(request.head()).addListener(this::checkHeadWritten);
            upload = new Upload(channel, this::fail);
            upload.start(request.body());
        }
    }

    @Override
    public void received(HttpObject message) {
        heardAnything = true;
        if (over || message.decoderResult().isFailure()) {
            ReferenceCountUtil.release(message);
            fail(new IOException(
                    "the upstream's response is not valid HTTP",
                    message.decoderResult().cause()));
            return;
        }
        if (message instanceof HttpResponse head && head.status().codeClass() != HttpStatusClass.INFORMATIONAL) {
            response = head;
        }
        if (message instanceof HttpContent content) {
            download.add(content.content());
        }
        if (message instanceof LastHttpContent last && response != null && !over) {
            finish(HttpUtil.isKeepAlive(response) && (upload == null || upload.isComplete()));
            download.complete(last.trailingHeaders());
            caughtUp();
        }
    }

    @Override
    public void caughtUp() {
        MonoSink<Void> sink = caller;
        if (sink != null && response != null) {
            caller = null;
            sink.success();
        }
    }

    @Override
    public void writable() {
        if (upload != null) {
            upload.resume();
        }
    }

    @Override
    public void broken(Throwable cause) {
        // The upstream may have closed an idle connection just as it was taken from the pool.
        if (!over
                && wire != null
                && wire.isReused()
                && !heardAnything
                && !resending
                && request.repeatable().getAsBoolean()) {
            resending = true;
            hangUp(false);
            requireNonNull(pool).borrow(this);
        } else {
            fail(cause);
        }
    }

    /** A failed connection reports itself by closing, after any answer that it still holds has been read. */
    private void checkHeadWritten(Future<?> written) {
        if (!written.isSuccess() && !(written.cause() instanceof IOException)) {
            fail(written.cause());
        }
    }

    private void fail(Throwable cause) {
        if (over) {
            return;
        }
        finish(false);
        download.fail(cause);
        MonoSink<Void> sink = caller;
        if (sink != null) {
            caller = null;
            sink.error(cause);
        }
    }

    private void finish(boolean reusable) {
        if (!over) {
            over = true;
            if (pool != null && wire == null) {
                pool.stopWaiting(this);
            }
            hangUp(reusable);
        }
    }

    private void hangUp(boolean reusable) {
        if (upload != null) {
            upload.dispose();
        }
        Wire used = wire;
        wire = null;
        if (used != null) {
            requireNonNull(pool).giveBack(used, reusable);
        }
    }
}
