package dev.sluice.filters.key;

import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** The value of a {@link KeyResolver}, asked once for each request. */
final class ResolvedPart implements KeyPart {
    private final String attribute;
    private final KeyResolver resolver;

    ResolvedPart(String name, KeyResolver resolver) {
        this.attribute = ResolvedPart.class.getName() + "." + name;
        this.resolver = resolver;
    }

    @Override
    public @Nullable Mono<Void> prepare(ServerWebExchange exchange) {
        if (exchange.getAttribute(attribute) != null) {
            return null;
        }
        return resolver.resolve(exchange)
                .defaultIfEmpty("")
                .doOnNext(value -> exchange.getAttributes().put(attribute, value))
                .then();
    }

    @Override
    public @Nullable String read(ServerWebExchange exchange) {
        return RequestParts.nonEmpty(exchange.getAttribute(attribute));
    }
}
