package dev.sluice.app.observe;

import dev.sluice.filters.queue.DurableQueue;
import dev.sluice.redis.QueueAdmin;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.MultiGauge;
import io.micrometer.core.instrument.Tags;
import java.time.Duration;
import java.util.Set;
import java.util.TreeSet;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;

/** The queues' figures, read from Redis every few seconds. They are the same on every node. */
final class QueueMeters implements AutoCloseable {
    private static final Duration INTERVAL = Duration.ofSeconds(2);

    private final Disposable polling;
    private final Set<String> routes = new TreeSet<>();
    private volatile QueueAdmin.Totals totals = QueueAdmin.Totals.NONE;

    QueueMeters(DurableQueue queue, MeterRegistry registry) {
        Gauge.builder("sluice.queue.accepting", () -> queue.enqueueProblem().isEmpty() ? 1 : 0)
                .description("0 while this node cannot store requests")
                .register(registry);
        Gauge.builder("sluice.queue.outcome.bytes", () -> totals.outcomeBytes())
                .description("The size of the outcomes that are kept")
                .register(registry);
        Gauge.builder("sluice.queue.bytes", () -> totals.bytes())
                .description("The size of all queues and dead letters")
                .register(registry);
        Gauge.builder("sluice.queue.oldest.seconds", () -> totals.oldestMillis() / 1000.0)
                .description("The age of the oldest queued request")
                .register(registry);
        Gauge.builder("sluice.queue.dead.letters", () -> totals.deadLetters())
                .description("Requests given up on")
                .register(registry);
        MultiGauge depths = MultiGauge.builder("sluice.queue.depth")
                .description("Queued requests")
                .register(registry);
        this.polling = Flux.interval(INTERVAL)
                .subscribe(tick -> queue.admin().totals().thenAccept(fresh -> {
                    totals = fresh;
                    // A route whose queue has emptied reads 0, and does not vanish.
                    routes.addAll(fresh.depths().keySet());
                    depths.register(routes.stream()
                            .<MultiGauge.Row<?>>map(route -> MultiGauge.Row.of(
                                    Tags.of("route", route),
                                    () -> totals.depths().getOrDefault(route, 0L)))
                            .toList());
                }));
    }

    @Override
    public void close() {
        polling.dispose();
    }
}
