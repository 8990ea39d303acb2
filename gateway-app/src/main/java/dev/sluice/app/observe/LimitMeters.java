package dev.sluice.app.observe;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MICROSECONDS;

import dev.sluice.engine.key.Key;
import dev.sluice.engine.key.KeyExpression;
import dev.sluice.engine.limit.LimitListener;
import dev.sluice.filters.config.ValueParsers;
import dev.sluice.filters.routing.RouteLimits;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.util.function.SingletonSupplier;

/** Counts each limit's decisions, waits and slots. A limit's series appear with its first request and outlive reloads. */
final class LimitMeters implements LimitListener.Source {
    private static final Duration[] WAIT_BUCKETS = LongStream.of(10, 100, 500, 1000, 5000, 30_000)
            .mapToObj(Duration::ofMillis)
            .toArray(Duration[]::new);

    private record Id(String route, String limit) {}

    private final MeterRegistry registry;
    private final RefusedCallers callers;
    private final Map<Id, Series> series = new ConcurrentHashMap<>();

    LimitMeters(MeterRegistry registry, RefusedCallers callers) {
        this.registry = registry;
        this.callers = callers;
    }

    @Override
    public LimitListener watch(String routeId, String limitName, KeyExpression expression) {
        Id id = new Id(routeId, limitName);
        Supplier<Series> own = SingletonSupplier.of(() -> series.computeIfAbsent(id, Series::new));
        return new LimitListener() {
            @Override
            public void decided(Key key, Result result, long waitMicros) {
                own.get().count(result, waitMicros);
                if (result == Result.REFUSED || result == Result.SHADOW_REFUSED) {
                    callers.count(routeId, limitName, expression, key);
                }
            }

            @Override
            public void slotsChanged(int change) {
                own.get().slots.get().add(change);
            }
        };
    }

    void keepOnly(List<Route> routes) {
        Set<Id> current = routes.stream()
                .flatMap(route -> RouteLimits.limitsOf(route).map(limit -> new Id(route.getId(), limit.name())))
                .collect(Collectors.toSet());
        series.forEach((id, its) -> {
            if (!current.contains(id)) {
                series.remove(id);
                its.registered.forEach(registry::remove);
            }
        });
        callers.keepOnly((route, limit) -> current.contains(new Id(route, limit)));
    }

    private final class Series {
        final Queue<Meter> registered = new ConcurrentLinkedQueue<>();
        final Map<LimitListener.Result, Counter> decisions = new EnumMap<>(LimitListener.Result.class);
        final Supplier<Timer> waits;
        final Supplier<LongAdder> slots;

        Series(Id id) {
            Tags tags = Tags.of("route", id.route(), "limit", id.limit());
            for (LimitListener.Result result : LimitListener.Result.values()) {
                decisions.put(
                        result,
                        noted(Counter.builder("sluice.decisions")
                                .description("Decisions of limits")
                                .tags(tags)
                                .tag("outcome", ValueParsers.spelling(result))
                                .register(registry)));
            }
            waits = SingletonSupplier.of(() -> noted(Timer.builder("sluice.wait")
                    .description("Time that requests were held")
                    .tags(tags)
                    .serviceLevelObjectives(WAIT_BUCKETS)
                    .register(registry)));
            slots = SingletonSupplier.of(() -> {
                LongAdder held = new LongAdder();
                noted(Gauge.builder("sluice.slots", held::sum)
                        .description("Slots held on this node")
                        .tags(tags)
                        .register(registry));
                return held;
            });
        }

        void count(LimitListener.Result result, long waitMicros) {
            requireNonNull(decisions.get(result)).increment();
            if (result == LimitListener.Result.QUEUED) {
                waits.get().record(waitMicros, MICROSECONDS);
            }
        }

        private <M extends Meter> M noted(M meter) {
            registered.add(meter);
            return meter;
        }
    }
}
