package dev.sluice.app.observe;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.sluice.engine.request.RequestLogEntry;
import dev.sluice.filters.config.ValueParsers;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Counts and times each route's requests. A series appears with its first request. */
public final class RequestMeters {
    private static final List<String> STATUS_CLASSES = List.of("aborted", "1xx", "2xx", "3xx", "4xx", "5xx");
    private static final List<RequestLogEntry.Outcome> OUTCOMES = List.of(RequestLogEntry.Outcome.values());

    /** Counts since the start; {@code failed} are those with a 5xx that no limit refused. */
    public record Totals(String route, long admitted, long queued, long refused, long failed) {}

    private final MeterRegistry registry;
    private final Map<String, AtomicReferenceArray<Timer>> routes = new ConcurrentHashMap<>();

    RequestMeters(MeterRegistry registry) {
        this.registry = registry;
    }

    public List<Totals> totals() {
        return routes.entrySet().stream()
                .map(route -> new Totals(
                        route.getKey(),
                        count(route.getValue(), "outcome", "admitted"),
                        count(route.getValue(), "outcome", "queued"),
                        count(route.getValue(), "outcome", "refused"),
                        timers(route.getValue())
                                .filter(timer -> has(timer, "status", "5xx") && !has(timer, "outcome", "refused"))
                                .mapToLong(Timer::count)
                                .sum()))
                .sorted(Comparator.comparing(Totals::route))
                .toList();
    }

    /** A status of 0 means that the client left before any response. */
    void record(String routeId, RequestLogEntry.Outcome outcome, int status, long nanos) {
        AtomicReferenceArray<Timer> timers = routes.computeIfAbsent(
                routeId, id -> new AtomicReferenceArray<>(OUTCOMES.size() * STATUS_CLASSES.size()));
        int statusClass = Math.min(status / 100, STATUS_CLASSES.size() - 1);
        int index = OUTCOMES.indexOf(outcome) * STATUS_CLASSES.size() + statusClass;
        Timer timer = timers.get(index);
        if (timer == null) {
            timer = Timer.builder("sluice.requests")
                    .description("Requests, timed to their last byte")
                    .tags(
                            "route",
                            routeId,
                            "outcome",
                            ValueParsers.spelling(outcome),
                            "status",
                            STATUS_CLASSES.get(statusClass))
                    .register(registry);
            timers.set(index, timer);
        }
        timer.record(nanos, NANOSECONDS);
    }

    void keepOnly(Set<String> routeIds) {
        routes.forEach((id, timers) -> {
            if (!routeIds.contains(id)) {
                routes.remove(id);
                timers(timers).forEach(registry::remove);
            }
        });
    }

    private static long count(AtomicReferenceArray<Timer> timers, String tag, String value) {
        return timers(timers)
                .filter(timer -> has(timer, tag, value))
                .mapToLong(Timer::count)
                .sum();
    }

    private static boolean has(Timer timer, String tag, String value) {
        return value.equals(timer.getId().getTag(tag));
    }

    private static Stream<Timer> timers(AtomicReferenceArray<Timer> timers) {
        return IntStream.range(0, timers.length()).mapToObj(timers::get).filter(Objects::nonNull);
    }
}
