package dev.sluice.filters.request;

import dev.sluice.engine.request.Client;
import dev.sluice.engine.request.HeaderNames;
import io.netty.channel.EventLoop;
import io.netty.handler.codec.http.cookie.ServerCookieDecoder;
import java.net.InetSocketAddress;
import java.net.URI;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ApplicationContext;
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
import org.springframework.web.server.adapter.DefaultServerWebExchange;
import org.springframework.web.server.i18n.FixedLocaleContextResolver;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * A request that no connection stands behind: one from a queue, or from a log. Stock predicates and filters take
 * nothing but an exchange, so it can be given one.
 */
public final class DetachedRequest extends AbstractServerHttpRequest {
    private static final FixedLocaleContextResolver LOCALES = new FixedLocaleContextResolver();

    private final Client client;
    private final Flux<DataBuffer> body;

    public DetachedRequest(HttpMethod method, URI uri, HttpHeaders headers, Client client, Flux<DataBuffer> body) {
        super(method, uri, null, headers);
        this.client = client;
        this.body = body;
    }

    /** Its exchange, as {@link EdgeFilter} would have left it. A {@code forward:} uri finds its route in the gateway. */
    public ExchangeView begin(
            ServerHttpResponse response,
            ServerCodecConfigurer codecs,
            @Nullable ApplicationContext gateway,
            EventLoop loop) {
        ExchangeView view = ExchangeView.begin(
                new DefaultServerWebExchange(this, response, any -> Mono.empty(), codecs, LOCALES) {
                    @Override
                    public @Nullable ApplicationContext getApplicationContext() {
                        return gateway;
                    }
                },
                client,
                loop);
        view.context().setUnusualHeaderName(getHeaders().headerNames().stream().anyMatch(HeaderNames::isUnusual));
        return view;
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
