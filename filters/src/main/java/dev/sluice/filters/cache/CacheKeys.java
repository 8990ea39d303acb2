package dev.sluice.filters.cache;

import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR;

import dev.sluice.filters.request.HarmlessHeaders;
import dev.sluice.filters.request.RequestContext;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Set;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.http.HttpHeaders;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.SslInfo;
import org.springframework.web.server.ServerWebExchange;

/** What two requests must have in common to get the same cached response. */
final class CacheKeys {
    /** Upstreams often answer by these and forget to say so in {@code Vary}. */
    private static final List<String> ALWAYS_VARY = List.of("host", "origin", "accept-encoding");

    /** The upstream gets the client's address in these, though the request here may not have them. */
    private static final Set<String> ADDRESS_HEADERS = Set.of("x-forwarded-for", "forwarded", "x-real-ip");

    private CacheKeys() {}

    /** From the request as sent and as it is now, since an earlier filter may have removed a credential or added one. */
    static List<String> of(ServerWebExchange exchange) {
        List<String> key = new ArrayList<>();
        key.add(exchange.<Route>getRequiredAttribute(GATEWAY_ROUTE_ATTR).getId());
        for (ServerHttpRequest request : List.of(RequestContext.of(exchange).original(), exchange.getRequest())) {
            key.add(request.getURI().toString());
            key.addAll(HarmlessHeaders.others(request.getHeaders()));
        }
        SslInfo tls = exchange.getRequest().getSslInfo();
        X509Certificate[] certificates = tls == null ? null : tls.getPeerCertificates();
        if (certificates != null && certificates.length > 0) {
            key.add(Base64.getEncoder().encodeToString(certificates[0].getSignature()));
        }
        return varying(key, ALWAYS_VARY, exchange);
    }

    /** The names must be in lower case. */
    static List<String> varying(List<String> key, List<String> names, ServerWebExchange exchange) {
        HttpHeaders headers = exchange.getRequest().getHeaders();
        List<String> longer = new ArrayList<>(key);
        for (String name : names) {
            longer.add(name + ":" + String.join("\n", headers.getOrEmpty(name)));
            if (ADDRESS_HEADERS.contains(name)) {
                longer.add(RequestContext.of(exchange).client().address().getHostAddress());
            }
        }
        return longer;
    }
}
