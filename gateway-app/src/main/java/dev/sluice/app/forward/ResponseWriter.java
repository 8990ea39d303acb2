package dev.sluice.app.forward;

import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.CLIENT_RESPONSE_CONN_ATTR;

import dev.sluice.filters.upstream.UpstreamException;
import io.netty.buffer.ByteBuf;
import java.time.Duration;
import java.util.List;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.filter.NettyWriteResponseFilter;
import org.springframework.core.Ordered;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.NettyDataBufferFactory;
import org.springframework.http.InvalidMediaTypeException;
import org.springframework.http.MediaType;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Writes the upstream's body after the route's filters, in place of the stock NettyWriteResponseFilter. */
final class ResponseWriter implements GlobalFilter, Ordered {
    private final List<MediaType> streamingTypes;
    private final Duration stallTimeout;

    ResponseWriter(List<MediaType> streamingTypes, Duration stallTimeout) {
        this.streamingTypes = streamingTypes;
        this.stallTimeout = stallTimeout;
    }

    @Override
    public int getOrder() {
        return NettyWriteResponseFilter.WRITE_RESPONSE_FILTER_ORDER;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        return chain.filter(exchange).then(Mono.defer(() -> write(exchange))).doOnError(error -> takeBack(exchange));
    }

    private Mono<Void> write(ServerWebExchange exchange) {
        if (!(exchange.getAttribute(CLIENT_RESPONSE_CONN_ATTR) instanceof Answer answer)
                || exchange.getResponse().isCommitted()) {
            return Mono.empty();
        }
        ServerHttpResponse response = exchange.getResponse();
        NettyDataBufferFactory buffers = (NettyDataBufferFactory) response.bufferFactory();
        Download download = answer.call().download();
        // A filter may have moved the request to another thread, from which the download can only be streamed.
        ByteBuf whole = answer.call().loop().inEventLoop() ? download.takeWhole() : null;
        if (whole != null) {
            // Given one value, the server sends headers and body in one write.
            return response.writeWith(whole.isReadable() ? Mono.just(buffers.wrap(whole)) : Flux.empty());
        }
        Flux<DataBuffer> body = download.stream(new ClientOutlet(answer.channel(), stallTimeout))
                .doOnComplete(() -> answer.response().trailerHeaders(trailers -> trailers.add(download.trailers())))
                .onErrorMap(cause -> broken(cause, answer, response))
                .map(buffers::wrap);
        // The empty first group sends the headers without waiting for an event.
        return isStreaming(response)
                ? response.writeAndFlushWith(body.map(Flux::just).startWith(List.of(Flux.empty())))
                : response.writeWith(body);
    }

    /** Spring would take a reset for the client's own, and end the response as if it were complete. */
    private static Throwable broken(Throwable cause, Answer answer, ServerHttpResponse response) {
        if (response.isCommitted()) {
            answer.channel().close();
        }
        return UpstreamException.broken(cause);
    }

    private static void takeBack(ServerWebExchange exchange) {
        if (exchange.getAttributes().remove(CLIENT_RESPONSE_CONN_ATTR) instanceof Answer answer) {
            answer.dispose();
        }
    }

    private boolean isStreaming(ServerHttpResponse response) {
        try {
            MediaType type = response.getHeaders().getContentType();
            return streamingTypes.stream().anyMatch(streaming -> streaming.isCompatibleWith(type));
        } catch (InvalidMediaTypeException e) {
            return false;
        }
    }
}
