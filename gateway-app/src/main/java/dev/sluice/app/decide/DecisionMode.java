package dev.sluice.app.decide;

import static dev.sluice.filters.request.ExchangeView.contextOf;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElseGet;

import dev.sluice.engine.request.Client;
import dev.sluice.engine.request.LogThrottle;
import dev.sluice.engine.request.Rejection;
import dev.sluice.engine.request.RequestPaths;
import dev.sluice.engine.request.TrustedHeaders;
import dev.sluice.filters.internals.NettyAccess;
import dev.sluice.filters.request.ExchangeView;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.util.NetUtil;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebHandler;
import reactor.core.publisher.Mono;

/** Routes the request that a proxy asks about, and answers 200 where the gateway would have forwarded it. */
public final class DecisionMode implements GatewayFilter {
    private static final Pattern NOT_IN_A_URI = Pattern.compile("[^\\w.~!$&'()*+,;=:@/?%-]|%(?!\\p{XDigit}{2})");

    private static final Pattern ORIGIN = Pattern.compile("^\\w+://[^/?#]*");
    private static final Logger LOG = LoggerFactory.getLogger(DecisionMode.class);

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        ServerWebExchangeUtils.setAlreadyRouted(exchange);
        return chain.filter(exchange);
    }

    /** Answers only trusted proxies. Any error is passed on, so none admits a request. */
    public static WebHandler around(WebHandler routes) {
        LogThrottle strangers = new LogThrottle(Duration.ofMinutes(1));
        return question -> {
            Client client = contextOf(question).client();
            if (client.peerIsTrusted()) {
                return routes.handle(original(question));
            }
            String cause = "Decision mode answers only sluice.trusted-proxies, which does not list "
                    + NetUtil.toAddressString(client.peer()) + ".";
            // Also in the log, because nginx and Envoy may drop the body.
            if (strangers.admits("untrusted")) {
                LOG.warn("{}", cause);
            }
            // Not a 5xx, on which a proxy can be set to admit.
            return Mono.error(new Rejection(HttpResponseStatus.FORBIDDEN, cause));
        };
    }

    private static ServerWebExchange original(ServerWebExchange question) {
        ServerHttpRequest request = question.getRequest();
        String method = single(request, TrustedHeaders.FORWARDED_METHOD);
        String host = single(request, TrustedHeaders.FORWARDED_HOST);
        URI asSent = uri(
                request.getURI(),
                requireNonNullElseGet(
                        single(request, TrustedHeaders.FORWARDED_URI),
                        () -> requireNonNull(NettyAccess.server(request)).uri()));
        URI normal = RequestPaths.normalize(asSent);
        if (!normal.getRawPath().equals(asSent.getRawPath())) {
            // The proxy forwards the path as it was sent, and not every server resolves its dots.
            contextOf(question).setUnresolvedPath(asSent.getRawPath());
        }
        ServerWebExchange exchange = question.mutate()
                .request(original -> {
                    original.method(method == null ? request.getMethod() : HttpMethod.valueOf(method));
                    original.uri(normal);
                    // CORS is for the proxy and the service behind it; here a preflight is a request like any other.
                    original.headers(changed -> changed.remove(HttpHeaders.ACCESS_CONTROL_REQUEST_METHOD));
                    if (host != null) {
                        original.header(HttpHeaders.HOST, host);
                    }
                })
                .build();
        contextOf(exchange).routeAs(ExchangeView.of(exchange));
        return exchange;
    }

    /** Of two values, one may be the client's own. */
    private static @Nullable String single(ServerHttpRequest request, String name) {
        List<String> values = request.getHeaders().getOrEmpty(name);
        if (values.size() > 1 && Set.copyOf(values).size() > 1) {
            throw new Rejection(HttpResponseStatus.BAD_REQUEST, name + " was sent with different values.");
        }
        return values.isEmpty() ? null : values.get(0);
    }

    /**
     * Proxies pass on characters that a URI may not hold; they must not be a way around a limit. A {@code #} in the
     * path is escaped like them, and the limits of the path before it then apply as those of another spelling.
     */
    private static URI uri(URI own, String target) {
        String relative =
                target.startsWith("/") ? target : ORIGIN.matcher(target).replaceFirst("");
        int query = relative.indexOf('?');
        int fragment = query < 0 ? -1 : relative.indexOf('#', query);
        String escaped = NOT_IN_A_URI
                .matcher(fragment < 0 ? relative : relative.substring(0, fragment))
                .replaceAll(found -> "%%%02X".formatted(found.group().charAt(0) & 0xFF));
        return URI.create(
                own.getScheme() + "://" + own.getRawAuthority() + (escaped.startsWith("/") ? "" : "/") + escaped);
    }
}
