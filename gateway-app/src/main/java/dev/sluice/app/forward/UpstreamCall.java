package dev.sluice.app.forward;

import static java.util.Objects.requireNonNull;

import dev.sluice.engine.request.EventLoops;
import dev.sluice.filters.upstream.ReadTimeout;
import dev.sluice.filters.upstream.UpstreamException;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import io.netty.handler.codec.PrematureChannelClosureException;
import io.netty.handler.codec.TooLongFrameException;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpStatusClass;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.util.ReferenceCountUtil;
import io.netty.util.concurrent.Future;
import java.io.IOException;
import java.time.Duration;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.MonoSink;

/** One request to an upstream, and its response. Confined to its loop, except where a method moves there itself. */
final class UpstreamCall implements ConnectionPool.Borrower, UpstreamResponseHandler.Listener {
    private final UpstreamRequest request;
    private final ConnectionPools pools;
    private final EventLoop loop;
    private final ResponseBodyReader download;
    private final ResponseHeadMemory headMemory;
    private @Nullable MonoSink<Void> caller;
    private @Nullable ConnectionPool pool;
    private @Nullable UpstreamConnection connection;
    private @Nullable Channel channel;
    private @Nullable RequestBodyWriter upload;
    private @Nullable HttpResponse response;
    private @Nullable HttpHeaders trailers;
    private @Nullable ReadTimeout readTimeout;
    private boolean sent;
    private boolean heardAnything;
    private boolean resending;
    private boolean over;

    UpstreamCall(UpstreamRequest request, ConnectionPools pools, EventLoop requestLoop) {
        this.request = request;
        this.pools = pools;
        this.loop = pools.loopFor(request.origin(), requestLoop);
        this.download = new ResponseBodyReader(loop, this::fail);
        this.headMemory = new ResponseHeadMemory(request.memory());
    }

    /** Succeeds once the headers are in, together with as much of the body as came with them. */
    void start(MonoSink<Void> sink) {
        caller = sink;
        sink.onCancel(this::abort);
        EventLoops.run(loop, () -> {
            if (!over) {
                pool = pools.of(request.origin(), loop);
                pool.borrow(this);
            }
        });
    }

    EventLoop loop() {
        return loop;
    }

    UpstreamRequest request() {
        return request;
    }

    HttpResponse response() {
        return requireNonNull(response);
    }

    ResponseBodyReader download() {
        return download;
    }

    boolean hasSwitchedProtocols() {
        return response != null && response.status().equals(HttpResponseStatus.SWITCHING_PROTOCOLS);
    }

    /** After a 101, ends the call and leaves its connection to the caller. Null if that has closed meanwhile. */
    @Nullable
    UpstreamConnection takeConnection() {
        UpstreamConnection taken = connection;
        if (taken != null) {
            over = true;
            connection = null;
            requireNonNull(pool).vacate();
        }
        return taken;
    }

    /** Limits the silence in what is still to come of the response. */
    void limitSilence(Supplier<Duration> timeout) {
        EventLoops.run(loop, () -> {
            if (!over) {
                readTimeout = new ReadTimeout(timeout.get());
                requireNonNull(channel).pipeline().addFirst(readTimeout);
            }
        });
    }

    void abort() {
        EventLoops.run(loop, () -> {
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
    public void lent(UpstreamConnection lent) {
        connection = lent;
        lent.attach(this);
    }

    @Override
    public void refused(UpstreamException cause) {
        fail(resending ? UpstreamException.broken(new IOException(cause.getCause())) : cause);
    }

    @Override
    public void connected(Channel opened) {
        UpstreamConnection used = connection;
        if (used == null) {
            return;
        }
        channel = opened;
        if (!used.isReused() || (request.idempotent() && request.body() == null)) {
            send(used, opened);
            return;
        }
        // The loop may already hold the news that this connection has closed, and this request may get only one try.
        loop.execute(() -> {
            if (used.equals(connection)) {
                send(used, opened);
            }
        });
    }

    @Override
    public void received(HttpObject message) {
        if (over || message.decoderResult().isFailure()) {
            ReferenceCountUtil.release(message);
            reject(message.decoderResult().cause());
            return;
        }
        if (!heardAnything) {
            heardAnything = true;
            request.stopRecording();
        }
        if (message instanceof HttpResponse head) {
            begin(head);
        }
        if (over) {
            ReferenceCountUtil.release(message);
        } else if (message instanceof HttpContent content) {
            download.add(content.content());
        }
        if (message instanceof LastHttpContent last && response != null && !hasSwitchedProtocols() && !over) {
            // The call ends only when nothing more can be read, so that surplus bytes show before the next one begins.
            trailers = last.trailingHeaders();
            download.readFrom(null);
            requireNonNull(channel).config().setAutoRead(true);
        }
    }

    @Override
    public void caughtUp() {
        if (response == null && connection != null && !headMemory.tryHold(connection.unfinishedHead())) {
            fail(noMemory());
        }
        if (trailers != null && !over) {
            finish(HttpUtil.isKeepAlive(response()) && (upload == null || upload.isComplete()));
            download.complete(trailers);
        }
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
        UpstreamConnection used = connection;
        if (trailers != null) {
            caughtUp();
        } else if (used != null && used.isReused() && !heardAnything && (!sent || request.isRepeatable())) {
            // The upstream has closed an idle connection just as it was taken from the pool.
            resending = sent;
            sent = false;
            leaveConnection();
            requireNonNull(pool).replace(used, this);
        } else {
            fail(sent || resending ? cause : UpstreamException.unsent(cause));
        }
    }

    private void send(UpstreamConnection used, Channel opened) {
        if (!used.isIntact()) {
            broken(UpstreamResponseHandler.closedEarly());
            return;
        }
        sent = true;
        used.awaitResponse(request.head().method());
        download.readFrom(opened);
        if (request.body() == null) {
            opened.writeAndFlush(request.head()).addListener(this::checkHeadWritten);
            return;
        }
        upload = new RequestBodyWriter(opened, HttpUtil.getContentLength(request.head(), -1L), this::fail);
        RequestBodyWriter started = upload;
        opened.write(request.head()).addListener(this::checkHeadWritten);
        started.start(request.body());
        if (!used.isReused()) {
            request.stopRecording();
        }
    }

    private void begin(HttpResponse head) {
        if (!headMemory.tryHold(head.headers())) {
            fail(noMemory());
        } else if (head.status().equals(HttpResponseStatus.SWITCHING_PROTOCOLS)) {
            if (request.origin().webSocket()
                    && head.headers().contains(HttpHeaderNames.UPGRADE, HttpHeaderValues.WEBSOCKET, true)) {
                response = head;
                requireNonNull(channel).config().setAutoRead(false);
            } else {
                fail(new IOException("the upstream switched to a protocol that was not asked for"));
            }
        } else if (head.status().codeClass() != HttpStatusClass.INFORMATIONAL) {
            response = head;
            if (!requireNonNull(connection).isReused()) {
                connection.noteKeepAlive(head.headers());
            }
            if (request.decompress()) {
                download.decompressWith(Decompression.start(head));
            }
        }
    }

    private static UpstreamException noMemory() {
        return UpstreamException.broken(new IOException("no memory is left for the response's large head"));
    }

    /** On a used connection, a response that does not parse may begin with the surplus of the one before. */
    private void reject(@Nullable Throwable cause) {
        IOException invalid = new IOException("the upstream's response is not valid HTTP: " + cause, cause);
        if (cause instanceof TooLongFrameException) {
            fail(invalid);
            return;
        }
        if (connection != null && !heardAnything && !(cause instanceof PrematureChannelClosureException)) {
            connection.noteGarbage();
        }
        broken(invalid);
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
        if (over) {
            return;
        }
        over = true;
        UpstreamConnection used = connection;
        leaveConnection();
        request.closeRecording();
        if (used != null) {
            requireNonNull(pool).giveBack(used, reusable);
        } else if (pool != null) {
            pool.stopWaiting(this);
        }
    }

    private void leaveConnection() {
        connection = null;
        if (upload != null) {
            upload.stop();
        }
        if (readTimeout != null && requireNonNull(channel).pipeline().context(readTimeout) != null) {
            channel.pipeline().remove(readTimeout);
        }
    }
}
