package dev.sluice.filters.upstream;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_REQUEST_URL_ATTR;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_SCHEME_PREFIX_ATTR;

import dev.sluice.engine.request.RequestPaths;
import dev.sluice.filters.request.ExchangeView;
import java.net.URI;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.route.Route;

/** The URL that a request is sent to. Unlike the stock filters, these never encode a path or a query a second time. */
public final class UpstreamUrls {
    private UpstreamUrls() {}

    /** Takes the place of the stock RouteToRequestUrlFilter. */
    public static GatewayFilter fromRoute() {
        return (exchange, chain) -> {
            URI target =
                    exchange.<Route>getRequiredAttribute(GATEWAY_ROUTE_ATTR).getUri();
            if (target.isOpaque() && target.getSchemeSpecificPart().contains("://")) {
                exchange.getAttributes().put(GATEWAY_SCHEME_PREFIX_ATTR, target.getScheme());
                target = URI.create(target.getSchemeSpecificPart());
            }
            RequestPaths.requireNoDotSegment(exchange.getRequest().getURI().getRawPath());
            String authority = requireNonNullElse(target.getRawAuthority(), "");
            exchange.getAttributes()
                    .put(
                            GATEWAY_REQUEST_URL_ATTR,
                            RequestPaths.atOrigin(exchange.getRequest().getURI(), target.getScheme(), authority));
            return chain.filter(exchange);
        };
    }

    public static URI of(ExchangeView request) {
        return (URI) requireNonNull(request.attributes().get(GATEWAY_REQUEST_URL_ATTR));
    }

    public static boolean isHttp(URI url) {
        return "http".equalsIgnoreCase(url.getScheme()) || "https".equalsIgnoreCase(url.getScheme());
    }

    public static boolean isWebSocket(URI url) {
        return "ws".equalsIgnoreCase(url.getScheme()) || "wss".equalsIgnoreCase(url.getScheme());
    }

    /** With TLS, the scheme gets an s. */
    static void setScheme(ExchangeView request, String plainScheme) {
        URI url = of(request);
        boolean tls = "https".equalsIgnoreCase(url.getScheme()) || "wss".equalsIgnoreCase(url.getScheme());
        request.attributes()
                .put(
                        GATEWAY_REQUEST_URL_ATTR,
                        RequestPaths.atOrigin(url, tls ? plainScheme + "s" : plainScheme, url.getRawAuthority()));
    }
}
