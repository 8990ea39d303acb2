package dev.sluice.filters.internals;

import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import reactor.core.Fuseable;
import reactor.core.publisher.Mono;

/** Reads a publisher whose value is known already, so that the usual request subscribes to no operators for it. */
public final class ReadyValues {
    private ReadyValues() {}

    /** Null if it would have to be awaited, or is empty. Reactor marks {@code Mono.just} so, and does not block for it. */
    public static <T> @Nullable T of(Publisher<T> publisher) {
        return publisher instanceof Fuseable.ScalarCallable<?> && publisher instanceof Mono<T> ready
                ? ready.block()
                : null;
    }
}
