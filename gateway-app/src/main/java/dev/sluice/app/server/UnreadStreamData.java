package dev.sluice.app.server;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelPipeline;
import io.netty.handler.codec.http2.Http2DataFrame;
import io.netty.handler.codec.http2.Http2MultiplexHandler;
import io.netty.handler.codec.http2.Http2StreamChannel;
import io.netty.handler.codec.http2.Http2StreamFrame;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;

/**
 * Counts the data that waits on each stream of an HTTP/2 connection against the bound on connections. Flow control
 * limits only its bytes for one stream, though a frame of one byte takes objects and a whole read's buffer.
 */
final class UnreadStreamData extends ChannelInboundHandlerAdapter {
    private static final int FRAME_BYTES = 256;

    private final Map<Integer, Account> accounts = new HashMap<>();

    private UnreadStreamData() {}

    static void addTo(Http2StreamChannel stream, ClientConnection counted) {
        ChannelPipeline parent = stream.parent().pipeline();
        UnreadStreamData connection = parent.get(UnreadStreamData.class);
        if (connection == null) {
            connection = new UnreadStreamData();
            parent.addBefore(parent.context(Http2MultiplexHandler.class).name(), null, connection);
        }
        stream.pipeline().addFirst(connection.new Account(stream.stream().id(), counted));
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        Account account = message instanceof Http2DataFrame frame
                ? accounts.get(frame.stream().id())
                : null;
        if (account == null) {
            context.fireChannelRead(message);
            return;
        }
        Http2DataFrame sliced = (Http2DataFrame) message;
        int length = sliced.content().readableBytes();
        ByteBuf own = Unpooled.copiedBuffer(sliced.content());
        Http2StreamFrame frame = sliced.replace(own).stream(sliced.stream());
        sliced.release();
        account.unreadBytes += FRAME_BYTES + length;
        context.fireChannelRead(frame);
        account.counted.holdUnread(account.unreadBytes);
    }

    /** A reset is the client's doing, and not worth a line in the log. */
    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        if (cause instanceof IOException) {
            context.close();
        } else {
            context.fireExceptionCaught(cause);
        }
    }

    /** Stands in one stream's pipeline, and sees what it reads. */
    private final class Account extends ChannelInboundHandlerAdapter {
        private final int id;
        private final ClientConnection counted;
        private int unreadBytes;

        Account(int id, ClientConnection counted) {
            this.id = id;
            this.counted = counted;
        }

        @Override
        public void handlerAdded(ChannelHandlerContext context) {
            accounts.put(id, this);
        }

        @Override
        public void handlerRemoved(ChannelHandlerContext context) {
            accounts.remove(id);
        }

        @Override
        public void channelRead(ChannelHandlerContext context, Object message) {
            if (message instanceof Http2DataFrame frame) {
                unreadBytes -= FRAME_BYTES + frame.content().readableBytes();
            }
            context.fireChannelRead(message);
        }
    }
}
