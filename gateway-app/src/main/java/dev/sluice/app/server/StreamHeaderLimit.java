package dev.sluice.app.server;

import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http2.DefaultHttp2Headers;
import io.netty.handler.codec.http2.DefaultHttp2HeadersFrame;
import io.netty.handler.codec.http2.Http2Headers;
import io.netty.handler.codec.http2.Http2HeadersFrame;
import io.netty.util.ReferenceCountUtil;
import java.util.Map;

/** Bounds the number of headers and trailers on an HTTP/2 stream. The codec bounds only their size. */
final class StreamHeaderLimit extends ChannelInboundHandlerAdapter {
    private final ClientConnection stream;
    private final int maxFields;
    private boolean refused;

    StreamHeaderLimit(ClientConnection stream, int maxFields) {
        this.stream = stream;
        this.maxFields = maxFields;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        if (!refused && message instanceof Http2HeadersFrame frame && !admits(frame.headers())) {
            refused = true;
            if (frame.headers().method() == null) {
                // Trailers: the response may have begun.
                context.close();
            } else {
                Http2Headers status = new DefaultHttp2Headers()
                        .status(HttpResponseStatus.REQUEST_HEADER_FIELDS_TOO_LARGE.codeAsText());
                context.writeAndFlush(new DefaultHttp2HeadersFrame(status, true))
                        .addListener(ChannelFutureListener.CLOSE);
            }
        }
        if (refused) {
            ReferenceCountUtil.release(message);
        } else {
            context.fireChannelRead(message);
        }
    }

    private boolean admits(Http2Headers headers) {
        int fields = 0;
        int textBytes = 0;
        for (Map.Entry<CharSequence, CharSequence> header : headers) {
            // Browsers send each cookie as a field, and the server joins them into one.
            boolean counts = !Http2Headers.PseudoHeaderName.hasPseudoHeaderFormat(header.getKey())
                    && !HttpHeaderNames.COOKIE.contentEquals(header.getKey());
            fields += counts ? 1 : 0;
            textBytes += header.getKey().length() + header.getValue().length();
        }
        if (fields > maxFields) {
            return false;
        }
        CharSequence target = headers.path();
        stream.holdHead(HeadSize.of(textBytes, headers.size()) + (target == null ? 0 : HeadSize.ofItems(target)));
        return true;
    }
}
