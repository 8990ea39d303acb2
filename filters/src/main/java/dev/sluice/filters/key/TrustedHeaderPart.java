package dev.sluice.filters.key;

import dev.sluice.filters.request.RequestContext;
import org.jspecify.annotations.Nullable;
import org.springframework.web.server.ServerWebExchange;

/** A header that counts only when a trusted proxy sent it. */
public record TrustedHeaderPart(String name) implements KeyPart {
    @Override
    public @Nullable String read(ServerWebExchange exchange) {
        return RequestContext.of(exchange).client().peerIsTrusted()
                ? RequestParts.single(exchange.getRequest().getHeaders().get(name), "header", name)
                : null;
    }
}
