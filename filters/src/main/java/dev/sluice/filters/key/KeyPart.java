package dev.sluice.filters.key;

import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** One thing that can be read from a request, such as a header or a claim. */
@FunctionalInterface
public interface KeyPart {
    /** The value, or null if the request has none. Never empty. */
    @Nullable
    String read(ServerWebExchange exchange);

    /** Work that must complete before {@link #read}, or null if there is none, as is usual. */
    default @Nullable Mono<Void> prepare(ServerWebExchange exchange) {
        return null;
    }

    /** Runs the parts' preparations, if they have any, and then the next step. */
    static Mono<Void> whenPrepared(List<KeyPart> parts, ServerWebExchange exchange, Supplier<Mono<Void>> next) {
        for (KeyPart part : parts) {
            Mono<Void> preparation = part.prepare(exchange);
            if (preparation != null) {
                return preparation.then(Mono.defer(() -> whenPrepared(parts, exchange, next)));
            }
        }
        return next.get();
    }
}
