package dev.sluice.engine.key;

import dev.sluice.engine.request.RequestView;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** One thing that can be read from a request, such as a header or a claim. */
@FunctionalInterface
public interface KeyPart {
    /** The value, or null if the request has none. Never empty. */
    @Nullable
    String read(RequestView request);

    /** Work that must complete before {@link #read}, or null if there is none, as is usual. */
    default @Nullable Mono<Void> prepare(RequestView request) {
        return null;
    }

    /** This part's value or, if it has none, the other's. */
    default KeyPart or(KeyPart other) {
        KeyPart first = this;
        return new KeyPart() {
            @Override
            public @Nullable String read(RequestView request) {
                String value = first.read(request);
                return value != null ? value : other.read(request);
            }

            @Override
            public @Nullable Mono<Void> prepare(RequestView request) {
                Mono<Void> preparation = first.prepare(request);
                return preparation != null ? preparation : other.prepare(request);
            }
        };
    }
}
