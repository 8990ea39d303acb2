package dev.sluice.app.forward;

import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http.HttpObject;
import io.netty.util.ReferenceCountUtil;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The end of an upstream channel's pipeline. It passes what happens to the current call. */
@ChannelHandler.Sharable
final class UpstreamResponseHandler extends ChannelInboundHandlerAdapter {
    interface Listener {
        void connected(Channel channel);

        /** The listener must release the message. */
        void received(HttpObject message);

        /** Nothing more has arrived for now. */
        void caughtUp();

        void writable();

        void broken(Throwable cause);
    }

    private final Runnable onSurplus;
    private @Nullable Listener call;

    /** The task runs when something arrives that no request has asked for. */
    UpstreamResponseHandler(Runnable onSurplus) {
        this.onSurplus = onSurplus;
    }

    static IOException closedEarly() {
        return new IOException("the upstream closed the connection early");
    }

    void attach(Listener listener, Channel channel) {
        call = listener;
        listener.connected(channel);
    }

    void detach() {
        call = null;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        if (call != null && message instanceof HttpObject http) {
            call.received(http);
        } else {
            // Bytes that nobody asked for must not be taken for the next caller's response.
            ReferenceCountUtil.release(message);
            onSurplus.run();
            context.close();
        }
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext context) {
        if (call != null) {
            call.caughtUp();
        }
    }

    @Override
    public void channelWritabilityChanged(ChannelHandlerContext context) {
        if (call != null && context.channel().isWritable()) {
            call.writable();
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        if (call != null) {
            call.broken(closedEarly());
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        if (call != null) {
            call.broken(cause);
        }
        context.close();
    }
}
