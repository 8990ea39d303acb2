package dev.sluice.app.simulate;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.filters.request.Client;
import dev.sluice.filters.request.ClientFinder;
import dev.sluice.filters.request.Rejection;
import dev.sluice.filters.request.RequestPaths;
import dev.sluice.filters.request.RequestState;
import io.netty.channel.DefaultEventLoop;
import io.netty.channel.EventLoop;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.URISyntaxException;
import org.jspecify.annotations.Nullable;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.http.HttpCookie;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.codec.ServerCodecConfigurer;
import org.springframework.http.server.reactive.AbstractServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.SslInfo;
import org.springframework.util.LinkedMultiValueMap;
import org.springframework.util.MultiValueMap;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.adapter.DefaultServerWebExchange;
import org.springframework.web.server.i18n.FixedLocaleContextResolver;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Makes of a log line an exchange that the real predicates and key parts can read. */
final class LoggedExchanges {
    /** Stands for a client that the log gives by name. It is in no range that anyone routes. */
    private static final InetAddress UNKNOWN = requireNonNull(ClientFinder.address("0.0.0.0"));

    private final ServerCodecConfigurer codecs = ServerCodecConfigurer.create();
    private final FixedLocaleContextResolver locales = new FixedLocaleContextResolver();
    private final EventLoop unusedLoop = new DefaultEventLoop();
    private final ServerHttpResponse unusedResponse = (ServerHttpResponse) java.lang.reflect.Proxy.newProxyInstance(
            getClass().getClassLoader(), new Class<?>[] {ServerHttpResponse.class}, (proxy, method, arguments) -> {
                throw new UnsupportedOperationException("a log has no responses");
            });

    ServerWebExchange of(LogLine line) throws LogLine.Unusable {
        HttpHeaders headers = new HttpHeaders();
        line.headers().forEach(headers::add);
        InetAddress client = requireNonNullElse(ClientFinder.address(line.client()), UNKNOWN);
        ServerHttpRequest request = new LoggedRequest(HttpMethod.valueOf(line.method()), uri(line), headers, client);
        ServerWebExchange exchange =
                new DefaultServerWebExchange(request, unusedResponse, any -> Mono.empty(), codecs, locales);
        RequestState.begin(exchange, new Client(client, false, client), unusedLoop);
        return exchange;
    }

    static boolean namesItsClient(ServerWebExchange exchange) {
        return RequestState.of(exchange).client().address().equals(UNKNOWN);
    }

    private static URI uri(LogLine line) throws LogLine.Unusable {
        try {
            boolean absolute = line.target().regionMatches(true, 0, "http", 0, 4);
            URI uri = new URI(
                    absolute
                            ? line.target()
                            : "http://" + line.headers().getOrDefault("host", "localhost")
                                    + (line.target().startsWith("/") ? "" : "/") + line.target());
            String path = RequestPaths.normalize(requireNonNullElse(uri.getRawPath(), ""));
            return path.equals(uri.getRawPath()) ? uri : RequestPaths.withPath(uri, path);
        } catch (URISyntaxException | Rejection | IllegalArgumentException e) {
            throw new LogLine.Unusable("a request that the gateway answers with 400");
        }
    }

    private static final class LoggedRequest extends AbstractServerHttpRequest {
        private final InetAddress client;

        LoggedRequest(HttpMethod method, URI uri, HttpHeaders headers, InetAddress client) {
            super(method, uri, null, headers);
            this.client = client;
        }

        @Override
        public InetSocketAddress getRemoteAddress() {
            return new InetSocketAddress(client, 0);
        }

        @Override
        public Flux<DataBuffer> getBody() {
            return Flux.empty();
        }

        @Override
        protected String initId() {
            return "logged";
        }

        @Override
        protected MultiValueMap<String, HttpCookie> initCookies() {
            return new LinkedMultiValueMap<>();
        }

        @Override
        protected @Nullable SslInfo initSslInfo() {
            return null;
        }

        @Override
        @SuppressWarnings("TypeParameterUnusedInFormals") // Spring's signature.
        public <T> T getNativeRequest() {
            throw new UnsupportedOperationException("a log has no connections");
        }
    }
}
