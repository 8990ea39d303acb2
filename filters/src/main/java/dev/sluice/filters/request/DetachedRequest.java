package dev.sluice.filters.request;

import io.netty.channel.EventLoop;
import io.netty.handler.codec.http.cookie.ServerCookieDecoder;
import java.net.InetSocketAddress;
import java.net.URI;
import org.jspecify.annotations.Nullable;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.HttpCookie;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.codec.ServerCodecConfigurer;
import org.springframework.http.server.reactive.AbstractServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.SslInfo;
import org.springframework.util.LinkedMultiValueMap;
import org.springframework.util.MultiValueMap;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.adapter.DefaultServerWebExchange;
import org.springframework.web.server.i18n.FixedLocaleContextResolver;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A request that no connection stands behind: one from a queue, or from a log. */
public final class DetachedRequest extends AbstractServerHttpRequest {
    private static final FixedLocaleContextResolver LOCALES = new FixedLocaleContextResolver();

    private final Client client;
    private final Flux<DataBuffer> body;

    public DetachedRequest(HttpMethod method, URI uri, HttpHeaders headers, Client client, Flux<DataBuffer> body) {
        super(method, uri, null, headers);
        this.client = client;
        this.body = body;
    }

    /** An exchange as {@link EdgeFilter} would have left it. */
    public ServerWebExchange exchange(ServerHttpResponse response, ServerCodecConfigurer codecs, EventLoop loop) {
        ServerWebExchange exchange = new DefaultServerWebExchange(this, response, any -> Mono.empty(), codecs, LOCALES);
        RequestContext.begin(exchange, client, loop);
        if (getHeaders().headerNames().stream().anyMatch(HeaderNames::isUnusual)) {
            HeaderNames.noteUnusual(exchange);
        }
        return exchange;
    }

    @Override
    public InetSocketAddress getRemoteAddress() {
        return new InetSocketAddress(client.address(), 0);
    }

    @Override
    public Flux<DataBuffer> getBody() {
        return body;
    }

    @Override
    @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"}) // Spring's signature.
    public <T> T getNativeRequest() {
        return (T) this;
    }

    @Override
    protected String initId() {
        return "detached";
    }

    @Override
    protected MultiValueMap<String, HttpCookie> initCookies() {
        MultiValueMap<String, HttpCookie> cookies = new LinkedMultiValueMap<>();
        getHeaders()
                .getOrEmpty(HttpHeaders.COOKIE)
                .forEach(line -> ServerCookieDecoder.STRICT
                        .decodeAll(line)
                        .forEach(cookie -> cookies.add(cookie.name(), new HttpCookie(cookie.name(), cookie.value()))));
        return cookies;
    }

    @Override
    protected @Nullable SslInfo initSslInfo() {
        return null;
    }
}
