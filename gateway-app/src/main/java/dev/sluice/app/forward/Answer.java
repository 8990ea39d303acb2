package dev.sluice.app.forward;

import io.netty.channel.Channel;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import org.jspecify.annotations.Nullable;
import reactor.netty.Connection;
import reactor.netty.http.server.HttpServerResponse;

/**
 * An upstream's response whose status and headers are on the exchange, and whose body is still to be written. It is a
 * {@link Connection} because that is what Retry and fallbacks dispose of to take a response back.
 */
final class Answer implements Connection {
    private final UpstreamCall call;
    private final HttpServerResponse response;
    private final @Nullable HttpHeaders headersBefore;

    /** Call it before the upstream's headers are added. */
    Answer(UpstreamCall call, HttpServerResponse response) {
        this.call = call;
        this.response = response;
        // A new response holds only Transfer-Encoding.
        this.headersBefore = response.responseHeaders().size() > 1
                ? response.responseHeaders().copy()
                : null;
    }

    UpstreamCall call() {
        return call;
    }

    HttpServerResponse response() {
        return response;
    }

    /** The client's. */
    @Override
    public Channel channel() {
        return ((Connection) response).channel();
    }

    @Override
    public void dispose() {
        call.abort();
        if (response.hasSentHeaders()) {
            return;
        }
        if (headersBefore == null) {
            response.responseHeaders().clear().add(HttpHeaderNames.TRANSFER_ENCODING, HttpHeaderValues.CHUNKED);
        } else {
            response.responseHeaders().set(headersBefore);
        }
    }
}
