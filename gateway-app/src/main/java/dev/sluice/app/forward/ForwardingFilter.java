package dev.sluice.app.forward;

import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.CLIENT_RESPONSE_CONN_ATTR;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.ORIGINAL_RESPONSE_CONTENT_TYPE_ATTR;

import dev.sluice.engine.RequestContext;
import dev.sluice.engine.request.Attempts;
import dev.sluice.filters.internals.NettyAccess;
import dev.sluice.filters.request.ExchangeView;
import dev.sluice.filters.request.MonoThen;
import dev.sluice.filters.upstream.AttemptFilter;
import dev.sluice.filters.upstream.ReplayableBody;
import dev.sluice.filters.upstream.RouteTimeouts;
import dev.sluice.filters.upstream.UpstreamUrls;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.DefaultHttpRequest;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpVersion;
import java.net.URI;
import java.util.Set;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Calls the upstream and puts its status and headers on the exchange, in place of the stock NettyRoutingFilter. */
final class ForwardingFilter implements GatewayFilter {

    private static final Set<HttpMethod> EXPECTING_BODY = Set.of(HttpMethod.POST, HttpMethod.PUT, HttpMethod.PATCH);

    private final ConnectionPools pools;
    private final ProxyHeaders headers;
    private final RouteTimeouts timeouts;
    private final int maxReplayBytes;

    ForwardingFilter(ConnectionPools pools, ProxyHeaders headers, RouteTimeouts timeouts, int maxReplayBytes) {
        this.pools = pools;
        this.headers = headers;
        this.timeouts = timeouts;
        this.maxReplayBytes = maxReplayBytes;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        ExchangeView view = ExchangeView.of(exchange);
        URI url = UpstreamUrls.of(view);
        if (!UpstreamUrls.isHttp(url) || ServerWebExchangeUtils.isAlreadyRouted(exchange)) {
            return chain.filter(exchange);
        }
        ServerWebExchangeUtils.setAlreadyRouted(exchange);
        RequestContext context = view.context();
        UpstreamCall call = new UpstreamCall(request(view, url), pools, context.loop());
        // Whatever becomes of the exchange, the connection and any unsent body are let go.
        context.atEnd(call::abort);
        return MonoThen.of(Mono.create(call::start), error -> {
            if (error != null) {
                return Mono.error(error);
            }
            adopt(call, call.response(), view);
            return chain.filter(exchange);
        });
    }

    private UpstreamRequest request(ExchangeView view, URI url) {
        Origin origin = Origin.of(url, AttemptFilter.isHandshake(view));
        HttpMethod method = HttpMethod.valueOf(view.method());
        boolean hasBody = view.hasBody();
        boolean idempotent = Attempts.isIdempotent(view.method());
        HttpHeaders sent = headers.forRequest(view, origin, hasBody);
        HttpRequest head;
        Flux<DataBuffer> body = null;
        ReplayableBody recording = hasBody && idempotent ? new ReplayableBody(view, maxReplayBytes, () -> {}) : null;
        if (hasBody) {
            head = new DefaultHttpRequest(HttpVersion.HTTP_1_1, method, target(url), sent);
            body = recording != null ? recording.output() : view.request().getBody();
        } else {
            if (EXPECTING_BODY.contains(method)) {
                sent.set(HttpHeaderNames.CONTENT_LENGTH, HttpHeaderValues.ZERO);
            }
            head = new DefaultFullHttpRequest(
                    HttpVersion.HTTP_1_1, method, target(url), Unpooled.EMPTY_BUFFER, sent, EmptyHttpHeaders.INSTANCE);
        }
        int connectMillis = timeouts.connectMillis(view.route().getMetadata());
        return new UpstreamRequest(
                origin,
                head,
                body,
                recording,
                idempotent,
                headers.acceptsGzip(),
                connectMillis,
                view.context()::reserveNecessary);
    }

    private static String target(URI url) {
        String path = url.getRawPath().isEmpty() ? "/" : url.getRawPath();
        String target = url.getRawQuery() == null ? path : path + "?" + url.getRawQuery();
        // A filter's own text may not be ASCII.
        return ByteBufUtil.utf8Bytes(target) == target.length()
                ? target
                : URI.create(target).toASCIIString();
    }

    private void adopt(UpstreamCall call, HttpResponse upstream, ExchangeView view) {
        ServerHttpResponse response = view.response();
        view.attributes().put(CLIENT_RESPONSE_CONN_ATTR, new PendingResponse(call, response));
        response.setRawStatusCode(upstream.status().code());
        headers.copyResponse(upstream.headers(), view, NettyAccess.headers(response));
        String contentType = upstream.headers().get(HttpHeaderNames.CONTENT_TYPE);
        if (contentType != null) {
            view.attributes().put(ORIGINAL_RESPONSE_CONTENT_TYPE_ATTR, contentType);
        }
        call.limitSilence(() -> call.hasSwitchedProtocols()
                ? timeouts.readOfWebSocket(view.route().getMetadata())
                : timeouts.read(view.route().getMetadata(), contentType));
    }
}
