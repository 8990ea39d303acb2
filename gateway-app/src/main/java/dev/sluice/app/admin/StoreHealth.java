package dev.sluice.app.admin;

import dev.sluice.filters.autoconfigure.LimitStore;
import java.util.LinkedHashMap;
import java.util.Map;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.ReactiveHealthIndicator;
import reactor.core.publisher.Mono;

/** Says which store decides. It stays UP through an outage, since the node still serves and must not be restarted. */
final class StoreHealth implements ReactiveHealthIndicator {
    private final LimitStore store;

    StoreHealth(LimitStore store) {
        this.store = store;
    }

    @Override
    public Mono<Health> health() {
        return Mono.fromSupplier(() -> Health.up().withDetails(details(store)).build());
    }

    static Map<String, Object> details(LimitStore store) {
        Map<String, Object> details = new LinkedHashMap<>();
        details.put("type", store.redis().isPresent() ? "redis" : "memory");
        details.put("available", store.store().isAvailable());
        store.redis().ifPresent(redis -> {
            details.put("nodes", redis.nodes());
            redis.failure().ifPresent(cause -> details.put("cause", cause));
            redis.evictionRisk().ifPresent(risk -> details.put("warning", risk));
            redis.evictionUnknown().ifPresent(reason -> details.put("note", reason));
        });
        return details;
    }
}
