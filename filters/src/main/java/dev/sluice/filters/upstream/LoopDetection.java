package dev.sluice.filters.upstream;

import dev.sluice.filters.request.RequestContext;
import io.netty.util.AsciiString;
import java.util.List;
import org.springframework.cloud.gateway.filter.headers.HttpHeadersFilter;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.util.StringUtils;
import org.springframework.web.server.ServerWebExchange;

/**
 * Counts a request's passes through any Sluice node in {@code CDN-Loop} (RFC 8586), which other proxies hand on.
 * {@code Via} would do too, but nginx stops compressing its responses when it sees that header.
 */
public final class LoopDetection implements HttpHeadersFilter {
    public static final AsciiString HEADER = AsciiString.cached("CDN-Loop");
    private static final AsciiString MARK = AsciiString.cached("sluice");

    private static final int MAX_PASSES = 10;

    @Override
    public HttpHeaders filter(HttpHeaders input, ServerWebExchange exchange) {
        HttpHeaders headers = HttpHeaders.copyOf(input);
        headers.set(
                HEADER.toString(), marked(input.getOrEmpty(HEADER.toString())).toString());
        return headers;
    }

    /** On one line, since some proxies pass on only one line of a header. */
    public static CharSequence marked(List<String> earlier) {
        return earlier.isEmpty() ? MARK : String.join(", ", earlier) + ", " + MARK;
    }

    static boolean isLooping(ServerWebExchange exchange) {
        HttpHeaders headers = RequestContext.of(exchange).original().getHeaders();
        return headers.containsHeader(HEADER.toString())
                && StringUtils.countOccurrencesOf(
                                String.join(",", headers.getOrEmpty(HEADER.toString())), MARK.toString())
                        >= MAX_PASSES;
    }

    /** Retries at each pass of a loop would multiply. */
    static void noteResponse(ServerWebExchange exchange) {
        if (HttpStatus.LOOP_DETECTED.equals(exchange.getResponse().getStatusCode())) {
            Attempts.stopRetries(exchange);
        }
    }
}
