package dev.sluice.app.admin;

import dev.sluice.engine.token.KeySet;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.ReactiveHealthIndicator;
import reactor.core.publisher.Mono;

/** Says whether the issuer's keys can be used. It stays UP, since a restart would only lose the keys that are left. */
record KeySetHealth(KeySet keySet) implements ReactiveHealthIndicator {
    @Override
    public Mono<Health> health() {
        return Mono.fromSupplier(() -> {
            Health.Builder health = Health.up()
                    .withDetail(
                            "available", keySet.size() > 0 && keySet.failure().isEmpty())
                    .withDetail("keys", keySet.size());
            keySet.failure().ifPresent(cause -> health.withDetail("cause", cause));
            return health.build();
        });
    }
}
