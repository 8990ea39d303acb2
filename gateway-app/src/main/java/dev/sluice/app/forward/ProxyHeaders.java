package dev.sluice.app.forward;

import static java.util.Objects.requireNonNullElse;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.PRESERVE_HOST_HEADER_ATTRIBUTE;

import dev.sluice.filters.request.Rejection;
import dev.sluice.filters.request.RequestContext;
import dev.sluice.filters.upstream.ForwardedHeaders;
import dev.sluice.filters.upstream.LoopDetection;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.DefaultHttpHeadersFactory;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http3.HttpConversionUtil;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.springframework.cloud.gateway.filter.headers.GRPCRequestHeadersFilter;
import org.springframework.cloud.gateway.filter.headers.GRPCResponseHeadersFilter;
import org.springframework.cloud.gateway.filter.headers.HttpHeadersFilter;
import org.springframework.cloud.gateway.filter.headers.RemoveHopByHopHeadersFilter;
import org.springframework.cloud.gateway.filter.headers.TransferEncodingNormalizationHeadersFilter;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.http.support.Netty4HeadersAdapter;
import org.springframework.util.StringUtils;
import org.springframework.web.server.ServerWebExchange;
import reactor.netty.http.server.HttpServerRequest;

/** Carries headers across in one copy each way, doing in that pass what the stock header filters do in several. */
final class ProxyHeaders {
    private static final List<Class<?>> DONE_IN_THE_COPY = List.of(
            RemoveHopByHopHeadersFilter.class,
            TransferEncodingNormalizationHeadersFilter.class,
            GRPCRequestHeadersFilter.class,
            GRPCResponseHeadersFilter.class,
            ForwardedHeaders.class,
            LoopDetection.class);

    private static final Pattern LENGTH = Pattern.compile("[1-9]\\d{0,17}");

    /** Used as a set, because it looks names up in any case without copying them. */
    private final HttpHeaders hopByHop = new DefaultHttpHeaders();

    private final ForwardedHeaders forwarded;
    private final List<HttpHeadersFilter> otherFilters;
    private final boolean acceptGzip;

    ProxyHeaders(
            Set<String> hopByHopNames,
            ForwardedHeaders forwarded,
            List<HttpHeadersFilter> filters,
            boolean acceptGzip) {
        hopByHopNames.forEach(name -> hopByHop.set(name, ""));
        hopByHop.set(HttpHeaderNames.TRANSFER_ENCODING, "");
        this.forwarded = forwarded;
        this.otherFilters = filters.stream()
                .filter(filter -> !DONE_IN_THE_COPY.contains(filter.getClass()))
                .toList();
        this.acceptGzip = acceptGzip;
    }

    boolean acceptsGzip() {
        return acceptGzip;
    }

    HttpHeaders forRequest(ServerWebExchange exchange, Origin origin, boolean hasBody) {
        HttpHeaders received = received(exchange);
        HttpHeaders headers = DefaultHttpHeadersFactory.headersFactory().newHeaders();
        // The headers that the client named in Connection went at the edge, before any filter could set its own.
        copyEndToEnd(received, headers, List.of());
        // The gateway itself tells the client to go on.
        headers.remove(HttpHeaderNames.EXPECT);
        String host = exchange.getAttributeOrDefault(PRESERVE_HOST_HEADER_ATTRIBUTE, false)
                ? received.get(HttpHeaderNames.HOST)
                : null;
        headers.set(HttpHeaderNames.HOST, requireNonNullElse(host, origin.hostHeader()));
        forwarded.addTo(headers, exchange);
        markPass(headers);
        if (origin.webSocket()) {
            headers.set(HttpHeaderNames.CONNECTION, "Upgrade").set(HttpHeaderNames.UPGRADE, HttpHeaderValues.WEBSOCKET);
        }
        if (hasBody && (received.contains(HttpHeaderNames.TRANSFER_ENCODING) || !statesOneLength(headers))) {
            headers.remove(HttpHeaderNames.CONTENT_LENGTH)
                    .add(HttpHeaderNames.TRANSFER_ENCODING, HttpHeaderValues.CHUNKED);
        }
        if (hasBody
                && StringUtils.startsWithIgnoreCase(headers.get(HttpHeaderNames.CONTENT_TYPE), "application/grpc")) {
            headers.set(HttpHeaderNames.TE, HttpHeaderValues.TRAILERS);
        }
        if (acceptGzip && !headers.contains(HttpHeaderNames.ACCEPT_ENCODING)) {
            headers.set(HttpHeaderNames.ACCEPT_ENCODING, HttpHeaderValues.GZIP);
        }
        return filtered(headers, exchange, HttpHeadersFilter.Type.REQUEST);
    }

    void copyResponse(HttpHeaders upstream, ServerWebExchange exchange, HttpHeaders response) {
        upstream.remove(HttpConversionUtil.ExtensionHeaderNames.STREAM_ID.text());
        HttpHeaders from = filtered(upstream, exchange, HttpHeadersFilter.Type.RESPONSE);
        copyEndToEnd(from, response, namedInConnection(from));
    }

    private static void markPass(HttpHeaders headers) {
        List<String> earlier =
                headers.contains(LoopDetection.HEADER) ? headers.getAll(LoopDetection.HEADER) : List.of();
        headers.set(LoopDetection.HEADER, LoopDetection.marked(earlier));
    }

    /** A filter may have added a second length, or set one that is no length of a body. */
    private static boolean statesOneLength(HttpHeaders headers) {
        List<String> lengths = headers.getAll(HttpHeaderNames.CONTENT_LENGTH);
        return lengths.size() == 1 && LENGTH.matcher(lengths.get(0)).matches();
    }

    /** The server's own headers, unless a filter has replaced them. */
    @SuppressWarnings("ReferenceEquality") // Comparing their contents would cost as much as the copy.
    private static HttpHeaders received(ServerWebExchange exchange) {
        ServerHttpRequest request = exchange.getRequest();
        return request.getHeaders() == RequestContext.of(exchange).original().getHeaders()
                        && ServerHttpRequestDecorator.<Object>getNativeRequest(request)
                                instanceof HttpServerRequest server
                ? server.requestHeaders()
                : toNetty(request.getHeaders());
    }

    private static List<String> namedInConnection(HttpHeaders headers) {
        if (!headers.contains(HttpHeaderNames.CONNECTION)) {
            return List.of();
        }
        String names = String.join(",", headers.getAll(HttpHeaderNames.CONNECTION));
        return "keep-alive".equalsIgnoreCase(names)
                ? List.of()
                : List.of(StringUtils.tokenizeToStringArray(names.toLowerCase(Locale.ROOT), ","));
    }

    private void copyEndToEnd(HttpHeaders from, HttpHeaders to, List<String> named) {
        for (Iterator<Map.Entry<CharSequence, CharSequence>> all = from.iteratorCharSequence(); all.hasNext(); ) {
            Map.Entry<CharSequence, CharSequence> header = all.next();
            CharSequence name = header.getKey();
            if (!hopByHop.contains(name)
                    && (named.isEmpty() || !named.contains(name.toString().toLowerCase(Locale.ROOT)))) {
                to.add(name, header.getValue());
            }
        }
    }

    private HttpHeaders filtered(HttpHeaders headers, ServerWebExchange exchange, HttpHeadersFilter.Type type) {
        if (otherFilters.isEmpty()) {
            return headers;
        }
        return toNetty(HttpHeadersFilter.filter(
                otherFilters,
                new org.springframework.http.HttpHeaders(new Netty4HeadersAdapter(headers)),
                exchange,
                type));
    }

    private static HttpHeaders toNetty(org.springframework.http.HttpHeaders headers) {
        HttpHeaders copy = DefaultHttpHeadersFactory.headersFactory().newHeaders();
        try {
            headers.forEach(copy::add);
        } catch (IllegalArgumentException e) {
            // A filter has put a caller's text, such as a path variable with a line break, into a header.
            throw new Rejection(HttpStatus.BAD_REQUEST, "The request cannot be expressed in HTTP headers.");
        }
        return copy;
    }
}
