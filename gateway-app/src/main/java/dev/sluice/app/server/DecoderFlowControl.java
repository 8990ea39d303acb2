package dev.sluice.app.server;

import static java.util.Objects.requireNonNull;

import dev.sluice.app.forward.TransferPacer;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import io.netty.handler.codec.DecoderResult;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.DefaultLastHttpContent;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpStatusClass;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.handler.codec.http.TooLongHttpHeaderException;
import io.netty.handler.ssl.ApplicationProtocolNegotiationHandler;
import io.netty.util.ReferenceCountUtil;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Gives the HTTP/1 decoder only what the server is ready for: one request at a time, its fields up to their bound, and
 * its body as fast as that is read. The decoder would turn all that has arrived into objects, and one read of short
 * headers or one-byte chunks makes megabytes of them.
 */
final class DecoderFlowControl extends ChannelDuplexHandler {
    /** A small body is decoded unasked, because the server watches for a hang-up only after a request's end. */
    private static final int EAGER_PARTS = 4;
    /** Shorter heads cannot hold enough segments or cookies to matter. */
    private static final int LONG_HEAD_BYTES = 256;

    private final ChannelHandlerContext codec;
    private final ClientConnection connection;
    private final RequestFraming framing;
    private final Queue<ByteBuf> held = new ArrayDeque<>(1);
    private final Decoded decoded = new Decoded();
    private final TransferPacer pacer;
    private @Nullable ChannelHandlerContext own;
    private int unanswered;
    private int parts;

    private boolean inBody;
    private boolean readWanted;
    private boolean readDeferred;
    private boolean paused;
    private boolean feeding;
    private boolean feedScheduled;
    private boolean failed;

    private DecoderFlowControl(ChannelHandlerContext codec, ClientConnection connection, int maxFields) {
        this.codec = codec;
        this.connection = connection;
        this.framing = new RequestFraming(maxFields);
        this.pacer = new TransferPacer(codec.channel().eventLoop(), this::feedAgain);
    }

    /** Does nothing on a connection that has agreed on HTTP/2. */
    static void addTo(Channel channel, ClientConnection connection, int maxFields) {
        ChannelHandlerContext codec = channel.pipeline().context(HttpServerCodec.class);
        ChannelHandlerContext negotiation = channel.pipeline().context(ApplicationProtocolNegotiationHandler.class);
        if (codec != null) {
            DecoderFlowControl control = new DecoderFlowControl(codec, connection, maxFields);
            channel.pipeline().addBefore(codec.name(), null, control).addAfter(codec.name(), null, control.decoded);
        } else if (negotiation != null) {
            // TLS has yet to say which protocol it is. It has by the time that the first bytes come.
            channel.pipeline().addBefore(negotiation.name(), null, new ChannelInboundHandlerAdapter() {
                @Override
                public void channelRead(ChannelHandlerContext context, Object bytes) {
                    addTo(channel, connection, maxFields);
                    context.fireChannelRead(bytes).pipeline().remove(this);
                }
            });
        }
    }

    @Override
    public void handlerAdded(ChannelHandlerContext context) {
        own = context;
        // Handlers are removed only later, when thousands of other connections may have closed as well.
        context.channel().closeFuture().addListener(closed -> discard());
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        if (codec.isRemoved()) {
            leave();
            context.fireChannelRead(message);
        } else {
            if (held.isEmpty() && !inBody) {
                pacer.reset();
            }
            held.add((ByteBuf) message);
            feed(context);
        }
    }

    @Override
    public void read(ChannelHandlerContext context) {
        readWanted = true;
        if (held.isEmpty()) {
            context.read();
        } else {
            readDeferred = true;
            if (!feeding) {
                feedSoon();
            }
        }
    }

    /** The server logs a reset as an error if nobody reads the body yet. A closed connection ends the request as well. */
    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        if (inBody && cause instanceof IOException) {
            context.close();
        } else {
            context.fireExceptionCaught(cause);
        }
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        if (held.isEmpty() || !context.channel().isActive()) {
            discard();
            return;
        }
        // The protocol has changed, and these bytes belong to the new one.
        unpause(context);
        while (!held.isEmpty()) {
            context.fireChannelRead(held.remove());
        }
        context.fireChannelReadComplete();
        resumeReading(context);
    }

    private void feed(ChannelHandlerContext context) {
        feeding = true;
        unpause(context);
        while (!held.isEmpty() && !failed && isReady(context.channel()) && !pacer.isWaiting()) {
            ByteBuf bytes = held.element();
            int length = framing.nextPiece(bytes);
            pacer.count(length);
            connection.holdHead(HeadSize.of(framing.textBytes(), framing.lines()));
            if (framing.hasTooManyFields()) {
                refuse();
            } else if (context.channel().isActive()) {
                context.fireChannelRead(
                        length == bytes.readableBytes() ? held.remove() : bytes.readRetainedSlice(length));
            }
        }
        feeding = false;
        if (failed) {
            discard();
        } else if (held.isEmpty()) {
            resumeReading(context);
        } else {
            pause(context);
        }
    }

    private void pause(ChannelHandlerContext context) {
        if (context.channel().config().isAutoRead()) {
            paused = true;
            context.channel().config().setAutoRead(false);
        }
    }

    private boolean isReady(Channel channel) {
        return channel.isActive()
                && (inBody
                        ? parts < EAGER_PARTS || readWanted || channel.config().isAutoRead()
                        : unanswered == 0);
    }

    /** Not at once, since whoever asks is in the middle of handling the last message. */
    private void feedSoon() {
        if (!feedScheduled && !pacer.isWaiting()) {
            feedScheduled = true;
            codec.executor().execute(this::feedAgain);
        }
    }

    private void feedAgain() {
        ChannelHandlerContext context = requireNonNull(own);
        feedScheduled = false;
        if (codec.isRemoved()) {
            leave();
        } else if (!held.isEmpty()) {
            feed(context);
            context.fireChannelReadComplete();
        }
    }

    /** Gives the choice to read back to the server, which made it before the pause. */
    private void unpause(ChannelHandlerContext context) {
        if (paused) {
            paused = false;
            context.channel().config().setAutoRead(true);
        }
    }

    private void resumeReading(ChannelHandlerContext context) {
        if (readDeferred && (readWanted || context.channel().config().isAutoRead())) {
            context.read();
        }
        readDeferred = false;
    }

    /** The server answers this failure with 431, and closes the connection. */
    private void refuse() {
        HttpObject message = inBody
                ? new DefaultLastHttpContent(Unpooled.EMPTY_BUFFER)
                : new DefaultFullHttpRequest(HttpVersion.HTTP_1_1, HttpMethod.GET, "/", Unpooled.EMPTY_BUFFER);
        message.setDecoderResult(DecoderResult.failure(new TooLongHttpHeaderException("too many header fields")));
        codec.fireChannelRead(message);
    }

    private void discard() {
        pacer.reset();
        held.forEach(ByteBuf::release);
        held.clear();
    }

    private void leave() {
        ChannelHandlerContext context = requireNonNull(own);
        if (!context.isRemoved()) {
            context.pipeline().remove(decoded).remove(this);
        }
    }

    /** Stands after the codec, to see where requests and responses end. */
    private final class Decoded extends ChannelDuplexHandler {
        private boolean informational;

        @Override
        public void channelRead(ChannelHandlerContext context, Object message) {
            if (failed) {
                ReferenceCountUtil.release(message);
                return;
            }
            readWanted = false;
            parts++;
            if (message instanceof HttpObject http && http.decoderResult().isFailure()) {
                failed = true;
                connection.markMalformed();
            } else if (message instanceof HttpRequest request) {
                begin(request);
            } else if (message instanceof LastHttpContent) {
                inBody = false;
                framing.expectHead();
            }
            // A head for which there is no room has just closed its connection.
            if (message instanceof HttpRequest && !context.channel().isActive()) {
                failed = true;
                ReferenceCountUtil.release(message);
            } else {
                context.fireChannelRead(message);
            }
        }

        @Override
        public void write(ChannelHandlerContext context, Object message, ChannelPromise promise) {
            if (message instanceof HttpResponse response) {
                informational = response.status().codeClass() == HttpStatusClass.INFORMATIONAL;
                if (response.status().code() == HttpResponseStatus.SWITCHING_PROTOCOLS.code()) {
                    // After the new protocol's handlers are in place.
                    context.executor().execute(DecoderFlowControl.this::leave);
                }
            }
            if (!informational && message instanceof LastHttpContent && --unanswered == 0 && !held.isEmpty()) {
                feedSoon();
            }
            context.write(message, promise);
        }

        private void begin(HttpRequest request) {
            if (framing.textBytes() > LONG_HEAD_BYTES) {
                int bytes = HeadSize.of(framing.textBytes(), framing.lines()) + HeadSize.ofItems(request.uri());
                for (String cookies : request.headers().getAll(HttpHeaderNames.COOKIE)) {
                    bytes += HeadSize.ofItems(cookies);
                }
                connection.holdHead(bytes);
            }
            unanswered++;
            parts = 0;
            inBody = true;
            long length = HttpUtil.getContentLength(request, 0L);
            boolean chunked = HttpUtil.isTransferEncodingChunked(request);
            framing.expectBody(length, chunked);
            if ((length > 0 || chunked) && request.headers().contains(HttpHeaderNames.UPGRADE, "h2c", true)) {
                // To take up the offer, the server would have to hold the whole body. It answers 413 instead.
                request.headers().remove(HttpHeaderNames.UPGRADE);
            }
        }
    }
}
