package dev.sluice.app.forward;

import dev.sluice.filters.internals.NettyAccess;
import io.netty.channel.Channel;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpResponse;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.reactive.ServerHttpResponse;
import reactor.netty.Connection;
import reactor.netty.http.server.HttpServerResponse;

/**
 * An upstream's response whose status and headers are on the exchange, and whose body is still to be written. It is a
 * {@link Connection} because that is what Retry and fallbacks dispose of to take a response back.
 */
final class PendingResponse implements Connection {
    private final UpstreamCall call;
    private final ServerHttpResponse response;
    private final @Nullable HttpHeaders headersBefore;

    /** Call it before the upstream's headers are added. */
    PendingResponse(UpstreamCall call, ServerHttpResponse response) {
        this.call = call;
        this.response = response;
        // A new response holds only Transfer-Encoding.
        HttpHeaders headers = NettyAccess.headers(response);
        this.headersBefore = headers.size() > 1 ? headers.copy() : null;
    }

    UpstreamCall call() {
        return call;
    }

    /**
     * Removes a Content-Length that is not the length of the body to come, as after a filter has set the header, the
     * method or the status. The client would take the difference for part of its next response. Filters that change the
     * body set their own length later.
     */
    void removeWrongLength() {
        HttpHeaders headers = NettyAccess.headers(response);
        List<String> stated = headers.getAll(HttpHeaderNames.CONTENT_LENGTH);
        HttpResponse upstream = call.response();
        int status = upstream.status().code();
        boolean bodiless = status == HttpStatus.NO_CONTENT.value()
                || status == HttpStatus.NOT_MODIFIED.value()
                || call.request().head().method().equals(HttpMethod.HEAD);
        if (stated.isEmpty()
                || (!bodiless
                        && stated.size() == 1
                        && stated.get(0).equals(upstream.headers().get(HttpHeaderNames.CONTENT_LENGTH)))) {
            return;
        }
        HttpServerResponse server = NettyAccess.server(response);
        if (server != null && !server.method().equals(HttpMethod.HEAD)) {
            headers.remove(HttpHeaderNames.CONTENT_LENGTH);
        }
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
        HttpHeaders headers = NettyAccess.headers(response);
        if (headersBefore == null) {
            headers.clear().add(HttpHeaderNames.TRANSFER_ENCODING, HttpHeaderValues.CHUNKED);
        } else {
            headers.set(headersBefore);
        }
    }
}
