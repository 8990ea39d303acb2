package dev.sluice.app.simulate;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.engine.request.Client;
import dev.sluice.engine.request.ClientFinder;
import dev.sluice.engine.request.Rejection;
import dev.sluice.engine.request.RequestPaths;
import dev.sluice.engine.request.RequestView;
import dev.sluice.filters.request.DetachedRequest;
import dev.sluice.filters.request.ExchangeView;
import io.netty.channel.DefaultEventLoop;
import io.netty.channel.EventLoop;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.URI;
import java.net.URISyntaxException;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.codec.ServerCodecConfigurer;
import org.springframework.http.server.reactive.ServerHttpResponse;
import reactor.core.publisher.Flux;

/** Makes of a log line a view that the real predicates and key parts can read. */
final class LogLineViews {
    /** Stands for a client that the log gives by name. It is in no range that anyone routes. */
    private static final InetAddress UNKNOWN = requireNonNull(ClientFinder.address("0.0.0.0"));

    private final ServerCodecConfigurer codecs = ServerCodecConfigurer.create();

    private final EventLoop unusedLoop = new DefaultEventLoop();
    private final ServerHttpResponse unusedResponse = (ServerHttpResponse) Proxy.newProxyInstance(
            getClass().getClassLoader(), new Class<?>[] {ServerHttpResponse.class}, (proxy, method, arguments) -> {
                throw new UnsupportedOperationException("a log has no responses");
            });

    private final int ipv6Prefix;

    LogLineViews(int ipv6Prefix) {
        this.ipv6Prefix = ipv6Prefix;
    }

    ExchangeView of(LogLine line) throws LogLine.Unusable {
        HttpHeaders headers = new HttpHeaders();
        line.headers().forEach(headers::add);
        InetAddress client = requireNonNullElse(ClientFinder.address(line.client()), UNKNOWN);
        return new DetachedRequest(
                        HttpMethod.valueOf(line.method()),
                        uri(line),
                        headers,
                        new Client(client, false, client, ipv6Prefix),
                        Flux.empty())
                .begin(unusedResponse, codecs, null, unusedLoop);
    }

    static boolean namesItsClient(RequestView request) {
        return request.client().address().equals(UNKNOWN);
    }

    private static URI uri(LogLine line) throws LogLine.Unusable {
        try {
            boolean absolute = line.target().regionMatches(true, 0, "http", 0, 4);
            URI uri = new URI(
                    absolute
                            ? line.target()
                            : "http://" + line.headers().getOrDefault("host", "localhost")
                                    + (line.target().startsWith("/") ? "" : "/") + line.target());
            return RequestPaths.normalize(uri);
        } catch (URISyntaxException | Rejection | IllegalArgumentException e) {
            throw new LogLine.Unusable("a request that the gateway answers with 400");
        }
    }
}
