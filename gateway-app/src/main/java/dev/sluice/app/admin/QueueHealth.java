package dev.sluice.app.admin;

import dev.sluice.filters.queue.DurableQueue;
import java.util.Optional;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.ReactiveHealthIndicator;
import reactor.core.publisher.Mono;

/** Says whether requests can be queued. It stays UP if not, since the node still serves and a restart would not help. */
final class QueueHealth implements ReactiveHealthIndicator {
    private final DurableQueue queue;

    QueueHealth(DurableQueue queue) {
        this.queue = queue;
    }

    @Override
    public Mono<Health> health() {
        return Mono.fromSupplier(() -> {
            Optional<String> problem = queue.enqueueProblem();
            Health.Builder health = Health.up().withDetail("accepting", problem.isEmpty());
            problem.ifPresent(cause -> health.withDetail("cause", cause));
            return health.build();
        });
    }
}
