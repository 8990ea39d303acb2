package dev.sluice.app.forward;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseDecoder;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpStatusClass;
import io.netty.handler.codec.http.LastHttpContent;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Reads exactly one HTTP/1 response for each request. Any other bytes go on undecoded, where Netty's own codec would
 * keep them as the start of the next response.
 */
final class ResponseDecoder extends HttpResponseDecoder {
    private @Nullable HttpMethod awaited;
    private @Nullable HttpMessage unfinished;
    private boolean interim;
    private boolean switched;
    private boolean bodyMayFollow;

    ResponseDecoder(HttpDecoderConfig config) {
        super(config);
    }

    void await(HttpMethod method) {
        awaited = method;
    }

    /** Whether the last response can have no body, but has the headers of one. Faulty servers send it all the same. */
    boolean bodyMayFollow() {
        return bodyMayFollow;
    }

    /** The fields so far of a head that has not ended. */
    HttpHeaders unfinishedHead() {
        return unfinished == null ? EmptyHttpHeaders.INSTANCE : unfinished.headers();
    }

    @Override
    protected HttpMessage createMessage(String[] statusLine) {
        unfinished = super.createMessage(statusLine);
        return unfinished;
    }

    @Override
    protected void decode(ChannelHandlerContext context, ByteBuf in, List<Object> out) throws Exception {
        if (switched) {
            // What follows a 101 stays here, for the handler that takes this one's place.
            return;
        }
        if (awaited == null) {
            out.add(in.readRetainedSlice(in.readableBytes()));
            return;
        }
        super.decode(context, in, out);
        if (out.isEmpty()) {
            return;
        }
        unfinished = null;
        if (out.get(0) instanceof HttpResponse head && head.status().equals(HttpResponseStatus.SWITCHING_PROTOCOLS)) {
            switched = true;
        } else if (!interim && out.get(out.size() - 1) instanceof LastHttpContent) {
            awaited = null;
        }
    }

    /** Netty asks this once for each response, when its headers are in. An exception makes the response invalid. */
    @Override
    protected boolean isContentAlwaysEmpty(HttpMessage message) {
        if (!message.protocolVersion().protocolName().equals("HTTP")) {
            throw new IllegalArgumentException("the status line does not begin with HTTP");
        }
        interim = ((HttpResponse) message).status().codeClass() == HttpStatusClass.INFORMATIONAL;
        HttpHeaders headers = message.headers();
        boolean encoded = headers.contains(HttpHeaderNames.TRANSFER_ENCODING);
        boolean head = HttpMethod.HEAD.equals(awaited);
        if (interim || head || super.isContentAlwaysEmpty(message)) {
            String length = headers.get(HttpHeaderNames.CONTENT_LENGTH);
            bodyMayFollow = encoded || (length == null ? head : !length.equals("0"));
            return true;
        }
        bodyMayFollow = false;
        if (encoded) {
            checkEncoding(headers);
        }
        return false;
    }

    /** The header is not passed on, so the client could not undo any other coding. Two lengths leave the end in doubt. */
    private static void checkEncoding(HttpHeaders headers) {
        String codings = String.join(",", headers.getAll(HttpHeaderNames.TRANSFER_ENCODING));
        if (HttpHeaderValues.IDENTITY.contentEqualsIgnoreCase(codings)) {
            return;
        }
        if (!HttpHeaderValues.CHUNKED.contentEqualsIgnoreCase(codings)) {
            throw new IllegalArgumentException("its Transfer-Encoding is not just chunked");
        }
        if (headers.contains(HttpHeaderNames.CONTENT_LENGTH)) {
            throw new IllegalArgumentException("it has both Transfer-Encoding and Content-Length");
        }
    }
}
