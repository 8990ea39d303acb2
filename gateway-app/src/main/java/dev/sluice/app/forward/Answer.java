package dev.sluice.app.forward;

import dev.sluice.filters.request.NettyResponses;
import io.netty.channel.Channel;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.reactive.ServerHttpResponse;
import reactor.netty.Connection;

/**
 * An upstream's response whose status and headers are on the exchange, and whose body is still to be written. It is a
 * {@link Connection} because that is what Retry and fallbacks dispose of to take a response back.
 */
final class Answer implements Connection {
    private final UpstreamCall call;
    private final ServerHttpResponse response;
    private final @Nullable HttpHeaders headersBefore;

    /** Call it before the upstream's headers are added. */
    Answer(UpstreamCall call, ServerHttpResponse response) {
        this.call = call;
        this.response = response;
        // A new response holds only Transfer-Encoding.
        HttpHeaders headers = NettyResponses.headers(response);
        this.headersBefore = headers.size() > 1 ? headers.copy() : null;
    }

    UpstreamCall call() {
        return call;
    }

    @Override
    public Channel channel() {
        throw new UnsupportedOperationException("the upstream's channel may already serve another request");
    }

    @Override
    public void dispose() {
        call.abort();
        if (response.isCommitted()) {
            return;
        }
        HttpHeaders headers = NettyResponses.headers(response);
        if (headersBefore == null) {
            headers.clear().add(HttpHeaderNames.TRANSFER_ENCODING, HttpHeaderValues.CHUNKED);
        } else {
            headers.set(headersBefore);
        }
    }
}
