package dev.sluice.app.forward;

import static java.util.Objects.requireNonNullElse;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.PRESERVE_HOST_HEADER_ATTRIBUTE;

import dev.sluice.engine.request.HeaderLists;
import dev.sluice.engine.request.Rejection;
import dev.sluice.engine.upstream.ForwardedHeaders;
import dev.sluice.filters.internals.NettyAccess;
import dev.sluice.filters.request.ExchangeView;
import dev.sluice.filters.upstream.ForwardedHeadersFilter;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.DefaultHttpHeadersFactory;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http3.HttpConversionUtil;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import org.springframework.cloud.gateway.filter.headers.GRPCRequestHeadersFilter;
import org.springframework.cloud.gateway.filter.headers.GRPCResponseHeadersFilter;
import org.springframework.cloud.gateway.filter.headers.HttpHeadersFilter;
import org.springframework.cloud.gateway.filter.headers.RemoveHopByHopHeadersFilter;
import org.springframework.cloud.gateway.filter.headers.TransferEncodingNormalizationHeadersFilter;
import org.springframework.http.support.Netty4HeadersAdapter;
import org.springframework.util.StringUtils;
import reactor.netty.http.server.HttpServerRequest;

/** Carries headers across in one copy each way, doing in that pass what the stock header filters do in several. */
final class ProxyHeaders {
    private static final List<Class<?>> DONE_IN_THE_COPY = List.of(
            RemoveHopByHopHeadersFilter.class,
            TransferEncodingNormalizationHeadersFilter.class,
            GRPCRequestHeadersFilter.class,
            GRPCResponseHeadersFilter.class,
            ForwardedHeadersFilter.class);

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

    HttpHeaders forRequest(ExchangeView request, Origin origin, boolean hasBody) {
        HttpHeaders received = received(request);
        HttpHeaders headers = DefaultHttpHeadersFactory.headersFactory().newHeaders();
        // The headers that the client named in Connection went at the edge, before any filter could set its own.
        copyEndToEnd(received, headers, List.of());
        // The gateway itself tells the client to go on.
        headers.remove(HttpHeaderNames.EXPECT);
        String host = Objects.equals(request.attributes().get(PRESERVE_HOST_HEADER_ATTRIBUTE), true)
                ? received.get(HttpHeaderNames.HOST)
                : null;
        headers.set(HttpHeaderNames.HOST, requireNonNullElse(host, origin.hostHeader()));
        forwarded.addTo(headers, request.context(), request.uri().getRawPath());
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
        return filtered(headers, request, HttpHeadersFilter.Type.REQUEST);
    }

    void copyResponse(HttpHeaders upstream, ExchangeView request, HttpHeaders response) {
        upstream.remove(HttpConversionUtil.ExtensionHeaderNames.STREAM_ID.text());
        HttpHeaders from = filtered(upstream, request, HttpHeadersFilter.Type.RESPONSE);
        copyEndToEnd(from, response, namedInConnection(from));
    }

    /** A filter may have added a second length, or set one that is no length of a body. */
    private static boolean statesOneLength(HttpHeaders headers) {
        List<String> lengths = headers.getAll(HttpHeaderNames.CONTENT_LENGTH);
        return lengths.size() == 1 && LENGTH.matcher(lengths.get(0)).matches();
    }

    /** The server's own headers, unless a filter has replaced them. */
    @SuppressWarnings("ReferenceEquality") // Comparing their contents would cost as much as the copy.
    private static HttpHeaders received(ExchangeView request) {
        HttpServerRequest server =
                request.request().getHeaders() == request.original().request().getHeaders()
                        ? NettyAccess.server(request.request())
                        : null;
        return server != null
                ? server.requestHeaders()
                : toNetty(request.request().getHeaders());
    }

    private static List<String> namedInConnection(HttpHeaders headers) {
        List<String> lines = headers.getAll(HttpHeaderNames.CONNECTION);
        return lines.size() == 1 && lines.get(0).equalsIgnoreCase("keep-alive") ? List.of() : HeaderLists.names(lines);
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

    private HttpHeaders filtered(HttpHeaders headers, ExchangeView request, HttpHeadersFilter.Type type) {
        if (otherFilters.isEmpty()) {
            return headers;
        }
        return toNetty(HttpHeadersFilter.filter(
                otherFilters,
                new org.springframework.http.HttpHeaders(new Netty4HeadersAdapter(headers)),
                request.exchange(),
                type));
    }

    /** Netty would send a question mark for any other character, and so make two values one. */
    private static String inLatin1(String value) {
        if (value.chars().anyMatch(c -> c > 0xFF)) {
            throw new IllegalArgumentException("not Latin-1");
        }
        return value;
    }

    private static HttpHeaders toNetty(org.springframework.http.HttpHeaders headers) {
        HttpHeaders copy = DefaultHttpHeadersFactory.headersFactory().newHeaders();
        try {
            headers.forEach((name, values) -> values.forEach(value -> copy.add(name, inLatin1(value))));
        } catch (IllegalArgumentException e) {
            // A filter has put a caller's text, such as a path variable with a line break, into a header.
            throw new Rejection(HttpResponseStatus.BAD_REQUEST, "The request cannot be expressed in HTTP headers.");
        }
        return copy;
    }
}
