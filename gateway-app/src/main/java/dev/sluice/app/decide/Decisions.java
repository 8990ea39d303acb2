package dev.sluice.app.decide;

import dev.sluice.filters.request.RequestPaths;
import dev.sluice.filters.request.RequestState;
import dev.sluice.filters.request.Sequel;
import java.net.URI;
import java.util.regex.Pattern;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.Ordered;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebHandler;
import reactor.core.publisher.Mono;

/** Routes the request that a proxy asks about, and answers 200 where the gateway would have forwarded it. */
public final class Decisions implements GlobalFilter, Ordered {
    private static final Pattern NOT_IN_A_URI = Pattern.compile("[^\\w.~!$&'()*+,;=:@/?%-]|%(?!\\p{XDigit}{2})");

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        ServerWebExchangeUtils.setAlreadyRouted(exchange);
        return chain.filter(exchange);
    }

    /** A request that no route matches has no limits, and so is admitted. */
    public static WebHandler around(WebHandler routes) {
        return question -> {
            ServerWebExchange exchange = original(question);
            return Sequel.of(
                    routes.handle(exchange),
                    error -> error == null || RequestState.of(exchange).trail().routeId() == null
                            ? Mono.empty()
                            : Mono.error(error));
        };
    }

    /** The edge has removed these headers unless a trusted proxy sent them. */
    private static ServerWebExchange original(ServerWebExchange question) {
        ServerHttpRequest request = question.getRequest();
        HttpHeaders headers = request.getHeaders();
        String method = headers.getFirst("X-Forwarded-Method");
        String target = headers.getFirst("X-Forwarded-Uri");
        String host = headers.getFirst("X-Forwarded-Host");
        ServerWebExchange exchange = question.mutate()
                .request(original -> {
                    original.method(method == null ? request.getMethod() : HttpMethod.valueOf(method));
                    original.uri(target == null ? request.getURI() : uri(request.getURI(), target));
                    // CORS is for the proxy and the service behind it; here a preflight is a request like any other.
                    original.headers(changed -> changed.remove(HttpHeaders.ACCESS_CONTROL_REQUEST_METHOD));
                    if (host != null) {
                        original.header(HttpHeaders.HOST, host);
                    }
                })
                .build();
        RequestState.of(exchange).routeAs(exchange.getRequest());
        return exchange;
    }

    /** Proxies pass on characters that a URI may not hold; they must not be a way around a limit. */
    private static URI uri(URI own, String target) {
        String escaped = NOT_IN_A_URI
                .matcher(target)
                .replaceAll(found -> "%%%02X".formatted(found.group().charAt(0) & 0xFF));
        return RequestPaths.normalize(URI.create(
                own.getScheme() + "://" + own.getRawAuthority() + (escaped.startsWith("/") ? "" : "/") + escaped));
    }
}
