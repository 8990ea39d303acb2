package dev.sluice.app.forward;

import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.CLIENT_RESPONSE_CONN_ATTR;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_REQUEST_URL_ATTR;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.ORIGINAL_RESPONSE_CONTENT_TYPE_ATTR;

import dev.sluice.filters.request.NettyResponses;
import dev.sluice.filters.request.RequestContext;
import dev.sluice.filters.request.MonoThen;
import dev.sluice.filters.upstream.AttemptFilter;
import dev.sluice.filters.upstream.ReplayableBody;
import dev.sluice.filters.upstream.RouteTimeouts;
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
import java.util.Map;
import java.util.Set;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.filter.NettyRoutingFilter;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.Ordered;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Calls the upstream and puts its status and headers on the exchange, in place of the stock NettyRoutingFilter. */
final class ForwardingFilter implements GlobalFilter, Ordered {
    private static final Set<HttpMethod> IDEMPOTENT = Set.of(
            HttpMethod.GET, HttpMethod.HEAD, HttpMethod.PUT, HttpMethod.DELETE, HttpMethod.OPTIONS, HttpMethod.TRACE);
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
    public int getOrder() {
        return NettyRoutingFilter.ORDER;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        URI url = exchange.getRequiredAttribute(GATEWAY_REQUEST_URL_ATTR);
        if (!AttemptFilter.isHttp(url) || ServerWebExchangeUtils.isAlreadyRouted(exchange)) {
            return chain.filter(exchange);
        }
        ServerWebExchangeUtils.setAlreadyRouted(exchange);
        RequestContext state = RequestContext.of(exchange);
        UpstreamCall call = new UpstreamCall(request(exchange, url), pools, state.loop());
        // Whatever becomes of the exchange, the connection and any unsent body are let go.
        state.atEnd(call::abort);
        return MonoThen.of(Mono.create(call::start), error -> {
            if (error != null) {
                return Mono.error(error);
            }
            adopt(call, call.response(), exchange);
            return chain.filter(exchange);
        });
    }

    private UpstreamRequest request(ServerWebExchange exchange, URI url) {
        Origin origin = Origin.of(url, AttemptFilter.isHandshake(exchange));
        HttpMethod method = HttpMethod.valueOf(exchange.getRequest().getMethod().name());
        boolean hasBody = RequestContext.of(exchange).hasBody(exchange.getRequest());
        boolean idempotent = IDEMPOTENT.contains(method);
        HttpHeaders sent = headers.forRequest(exchange, origin, hasBody);
        HttpRequest head;
        Flux<DataBuffer> body = null;
        ReplayableBody recording = hasBody && idempotent ? ReplayableBody.of(exchange, maxReplayBytes) : null;
        if (hasBody) {
            head = new DefaultHttpRequest(HttpVersion.HTTP_1_1, method, target(url), sent);
            body = recording != null
                    ? recording.output()
                    : exchange.getRequest().getBody();
        } else {
            if (EXPECTING_BODY.contains(method)) {
                sent.set(HttpHeaderNames.CONTENT_LENGTH, HttpHeaderValues.ZERO);
            }
            head = new DefaultFullHttpRequest(
                    HttpVersion.HTTP_1_1, method, target(url), Unpooled.EMPTY_BUFFER, sent, EmptyHttpHeaders.INSTANCE);
        }
        int connectMillis = timeouts.connectMillis(metadata(exchange));
        return new UpstreamRequest(origin, head, body, recording, idempotent, headers.acceptsGzip(), connectMillis);
    }

    private static Map<String, Object> metadata(ServerWebExchange exchange) {
        return exchange.<Route>getRequiredAttribute(GATEWAY_ROUTE_ATTR).getMetadata();
    }

    private static String target(URI url) {
        String path = url.getRawPath().isEmpty() ? "/" : url.getRawPath();
        String target = url.getRawQuery() == null ? path : path + "?" + url.getRawQuery();
        // A filter's own text may not be ASCII.
        return ByteBufUtil.utf8Bytes(target) == target.length()
                ? target
                : URI.create(target).toASCIIString();
    }

    private void adopt(UpstreamCall call, HttpResponse upstream, ServerWebExchange exchange) {
        ServerHttpResponse response = exchange.getResponse();
        exchange.getAttributes().put(CLIENT_RESPONSE_CONN_ATTR, new PendingResponse(call, response));
        response.setRawStatusCode(upstream.status().code());
        headers.copyResponse(upstream.headers(), exchange, NettyResponses.headers(response));
        String contentType = upstream.headers().get(HttpHeaderNames.CONTENT_TYPE);
        if (contentType != null) {
            exchange.getAttributes().put(ORIGINAL_RESPONSE_CONTENT_TYPE_ATTR, contentType);
        }
        call.limitSilence(() -> call.hasSwitchedProtocols()
                ? timeouts.readOfWebSocket(metadata(exchange))
                : timeouts.read(metadata(exchange), contentType));
    }
}
