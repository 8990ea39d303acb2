package dev.sluice.filters.key;

import dev.sluice.engine.key.KeyPart;
import dev.sluice.engine.key.RequestParts;
import dev.sluice.engine.request.RequestView;
import dev.sluice.filters.request.ExchangeView;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import reactor.core.publisher.Mono;

/** The value of a {@link KeyResolver}, asked once for each request. */
record ResolverPart(String name, KeyResolver resolver) implements KeyPart {
    @Override
    public @Nullable Mono<Void> prepare(RequestView request) {
        Map<String, String> values = request.resolved().byResolver();
        return values.containsKey(name)
                ? null
                : resolver.resolve(((ExchangeView) request).exchange())
                        .defaultIfEmpty("")
                        .doOnNext(value -> values.put(name, value))
                        .then();
    }

    @Override
    public @Nullable String read(RequestView request) {
        return RequestParts.nonEmpty(request.resolved().byResolver().get(name));
    }
}
