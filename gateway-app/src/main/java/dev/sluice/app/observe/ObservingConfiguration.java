package dev.sluice.app.observe;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.sluice.app.config.AutoConfigurationFilter;
import dev.sluice.engine.request.MemoryBudget;
import dev.sluice.filters.Pipeline;
import dev.sluice.filters.autoconfigure.LimitStore;
import dev.sluice.filters.config.Settings;
import dev.sluice.filters.queue.DurableQueue;
import dev.sluice.filters.routing.CurrentRoutes;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.MultiGauge;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import io.micrometer.core.instrument.binder.BaseUnits;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.micrometer.observation.ObservationFilter;
import io.micrometer.observation.ObservationRegistry;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.InitializingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.web.server.WebFilter;

/** Metrics always; the access log and spans where the configuration asks for them. */
@Configuration(proxyBeanMethods = false)
public class ObservingConfiguration {
    private static final Duration[] STORE_BUCKETS = LongStream.of(250, 500, 1000, 2500, 10_000, 50_000, 250_000)
            .mapToObj(micros -> Duration.of(micros, ChronoUnit.MICROS))
            .toArray(Duration[]::new);

    @Bean
    RefusedCallers refusedCallers() {
        return new RefusedCallers();
    }

    @Bean
    RequestMeters requestMeters(MeterRegistry registry) {
        return new RequestMeters(registry);
    }

    @Bean
    LimitMeters limitMeters(MeterRegistry registry, RefusedCallers callers) {
        return new LimitMeters(registry, callers);
    }

    @Bean
    RequestRecorder requestRecorder(RequestMeters meters, Settings settings, MeterRegistry registry) {
        String target = settings.accessLog();
        return new RequestRecorder(meters, target == null ? null : new AccessLog(target, registry));
    }

    @Bean
    InitializingBean nodeLog(MeterRegistry registry) {
        return () -> BoundedAppender.wrapNodeLog(registry);
    }

    @Bean
    MeterBinder budgetMeters() {
        return registry -> {
            Gauge.builder("sluice.budget.used", MemoryBudget.NODE::used)
                    .description("Memory held for clients")
                    .baseUnit(BaseUnits.BYTES)
                    .register(registry);
            Gauge.builder("sluice.budget.max", MemoryBudget.NODE::capacity)
                    .description("The most that may be held for clients")
                    .baseUnit(BaseUnits.BYTES)
                    .register(registry);
            FunctionCounter.builder("sluice.budget.refusals", MemoryBudget.NODE, MemoryBudget::refusals)
                    .description("Copies skipped and requests refused for want of memory")
                    .register(registry);
        };
    }

    @Bean
    @Nullable
    QueueMeters queueMeters(Optional<DurableQueue> queue, MeterRegistry registry) {
        return queue.map(present -> new QueueMeters(present, registry)).orElse(null);
    }

    @Bean
    MeterBinder storeMeters(LimitStore store) {
        return registry -> {
            Gauge.builder("sluice.store.available", () -> store.store().isAvailable() ? 1 : 0)
                    .description("0 while limits follow on-store-failure")
                    .register(registry);
            store.redis().ifPresent(redis -> {
                Gauge.builder("sluice.store.nodes", redis::nodes)
                        .description("Nodes last seen on this Redis")
                        .register(registry);
                Timer calls = Timer.builder("sluice.store.calls")
                        .description("Round trips to Redis")
                        .serviceLevelObjectives(STORE_BUCKETS)
                        .register(registry);
                redis.onLatency(nanos -> calls.record(nanos, NANOSECONDS));
            });
        };
    }

    @Bean
    InitializingBean meterKeeper(
            CurrentRoutes routes, MeterRegistry registry, RequestMeters requests, LimitMeters limits) {
        MultiGauge states = MultiGauge.builder("sluice.breaker.state")
                .description("0 closed, 1 half-open, 2 open, 3 forced open, 4 forced closed")
                .register(registry);
        return () -> routes.onChange(table -> {
            requests.keepOnly(table.routes().stream().map(Route::getId).collect(Collectors.toSet()));
            limits.keepOnly(table.routes());
            states.register(
                    table.breakers().keySet().stream()
                            .<MultiGauge.Row<?>>map(breaker -> MultiGauge.Row.of(
                                    Tags.of("breaker", breaker.name()),
                                    () -> breaker.state().number()))
                            .toList(),
                    true);
        });
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnProperty(AutoConfigurationFilter.OTLP_ENDPOINT)
    static class Tracing {
        @Bean
        WebFilter serverSpanNotes() {
            return Pipeline.SERVER_SPAN.web(TracingSpans.serverSpanNotes());
        }

        @Bean
        ObservationFilter hiddenTickets() {
            return TracingSpans::hideTicket;
        }

        @Bean
        GlobalFilter upstreamSpans(ObservationRegistry registry) {
            return Pipeline.UPSTREAM_SPAN.global(new TracingSpans.UpstreamSpans(registry));
        }
    }
}
