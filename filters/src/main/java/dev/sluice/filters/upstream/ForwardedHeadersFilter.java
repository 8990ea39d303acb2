package dev.sluice.filters.upstream;

import static dev.sluice.filters.request.ExchangeView.contextOf;

import dev.sluice.engine.upstream.ForwardedHeaders;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import org.springframework.cloud.gateway.filter.headers.HttpHeadersFilter;
import org.springframework.http.HttpHeaders;
import org.springframework.http.support.Netty4HeadersAdapter;
import org.springframework.web.server.ServerWebExchange;

/** Adds the {@link ForwardedHeaders} where the stock gateway forwards. */
public record ForwardedHeadersFilter(ForwardedHeaders forwarded) implements HttpHeadersFilter {
    @Override
    public HttpHeaders filter(HttpHeaders input, ServerWebExchange exchange) {
        DefaultHttpHeaders headers = new DefaultHttpHeaders();
        input.forEach(headers::add);
        forwarded.addTo(
                headers, contextOf(exchange), exchange.getRequest().getURI().getRawPath());
        return new HttpHeaders(new Netty4HeadersAdapter(headers));
    }
}
