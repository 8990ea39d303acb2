package dev.sluice.app.forward;

import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.CLIENT_RESPONSE_CONN_ATTR;

import dev.sluice.filters.internals.NettyAccess;
import dev.sluice.filters.request.MonoThen;
import dev.sluice.filters.upstream.UpstreamException;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import java.time.Duration;
import java.util.List;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.NettyDataBufferFactory;
import org.springframework.http.InvalidMediaTypeException;
import org.springframework.http.MediaType;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.netty.http.server.HttpServerResponse;

/** Writes the upstream's body after the route's filters, in place of the stock NettyWriteResponseFilter. */
final class ResponseWriter implements GatewayFilter {
    private final List<MediaType> streamingTypes;
    private final Duration stallTimeout;

    ResponseWriter(List<MediaType> streamingTypes, Duration stallTimeout) {
        this.streamingTypes = streamingTypes;
        this.stallTimeout = stallTimeout;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        return MonoThen.of(
                chain.filter(exchange), error -> error == null ? write(exchange) : takeBack(exchange, error));
    }

    private Mono<Void> write(ServerWebExchange exchange) {
        if (!(exchange.getAttribute(CLIENT_RESPONSE_CONN_ATTR) instanceof PendingResponse answer)
                || exchange.getResponse().isCommitted()) {
            return Mono.empty();
        }
        ServerHttpResponse response = exchange.getResponse();
        if (answer.call().hasSwitchedProtocols()) {
            return WebSocketTunnel.open(answer.call(), response, stallTimeout);
        }
        answer.removeWrongLength();
        NettyDataBufferFactory buffers = (NettyDataBufferFactory) response.bufferFactory();
        ResponseBodyReader download = answer.call().download();
        // A filter may have moved the request to another thread, from which the download can only be streamed.
        ByteBuf whole = answer.call().loop().inEventLoop() ? download.takeWhole() : null;
        if (whole != null) {
            // Given one value, the server sends headers and body in one write.
            Mono<Void> written = response.writeWith(whole.isReadable() ? Mono.just(buffers.wrap(whole)) : Flux.empty());
            return response.isCommitted() ? written : written.onErrorResume(error -> takeBack(exchange, error));
        }
        Flux<DataBuffer> body =
                stream(download, response).onErrorMap(UpstreamException::broken).map(buffers::wrap);
        // This sends the headers without waiting for an event. One group, since the server would ask for 32 ahead.
        Mono<Void> written =
                isStreaming(response) ? response.writeAndFlushWith(Mono.just(body)) : response.writeWith(body);
        return written.onErrorResume(error -> takeBack(exchange, error));
    }

    private Flux<ByteBuf> stream(ResponseBodyReader download, ServerHttpResponse response) {
        HttpServerResponse server = NettyAccess.server(response);
        if (server == null) {
            return download.stream(ResponseBodyReader.Outlet.BOTTOMLESS);
        }
        Channel client = NettyAccess.channel(server);
        return download.stream(new ClientBackPressure(client))
                .doOnComplete(() -> server.trailerHeaders(trailers -> trailers.add(download.trailers())));
    }

    /** So that the error's answer carries none of the upstream's headers. */
    private static Mono<Void> takeBack(ServerWebExchange exchange, Throwable error) {
        if (exchange.getAttributes().remove(CLIENT_RESPONSE_CONN_ATTR) instanceof PendingResponse answer) {
            answer.dispose();
        }
        return Mono.error(error);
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
