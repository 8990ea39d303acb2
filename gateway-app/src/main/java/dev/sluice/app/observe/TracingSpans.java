package dev.sluice.app.observe;

import static dev.sluice.filters.request.ExchangeView.contextOf;
import static java.util.Objects.requireNonNull;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_REQUEST_URL_ATTR;

import dev.sluice.engine.request.RequestLogEntry;
import dev.sluice.filters.config.ValueParsers;
import io.micrometer.common.KeyValue;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import io.micrometer.observation.contextpropagation.ObservationThreadLocalAccessor;
import io.micrometer.observation.transport.Kind;
import io.micrometer.observation.transport.SenderContext;
import java.net.URI;
import java.util.HashMap;
import java.util.Map;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.http.server.reactive.observation.ServerRequestObservationContext;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import reactor.core.publisher.Mono;

/** Names the server's span after its route, notes on it what limits and breakers did, and adds a span for each upstream call. */
final class TracingSpans {
    private TracingSpans() {}

    static WebFilter serverSpanNotes() {
        return (exchange, chain) -> {
            exchange.getResponse()
                    .beforeCommit(() -> Mono.fromRunnable(() -> ServerRequestObservationContext.findCurrent(
                                    exchange.getAttributes())
                            .ifPresent(span -> note(span, contextOf(exchange).logEntry()))));
            return chain.filter(exchange);
        };
    }

    /** Applied when a span ends, after Spring has put the path on it. */
    static Observation.Context hideTicket(Observation.Context span) {
        if (span instanceof ServerRequestObservationContext server && server.getCarrier() != null) {
            span.addHighCardinalityKeyValue(
                    KeyValue.of("http.url", LoggedPaths.of(server.getCarrier().getURI())));
        }
        return span;
    }

    private static void note(ServerRequestObservationContext span, RequestLogEntry logEntry) {
        BiConsumer<String, @Nullable String> set = (name, value) -> {
            if (value != null) {
                span.addHighCardinalityKeyValue(KeyValue.of("sluice." + name, value));
            }
        };
        span.setPathPattern(logEntry.routeId());
        set.accept("route", logEntry.routeId());
        set.accept(
                "breaker.state",
                logEntry.breakerState() == null ? null : ValueParsers.spelling(logEntry.breakerState()));
        if (!logEntry.keys().isEmpty()) {
            set.accept("limit.decision", ValueParsers.spelling(logEntry.outcome()));
            set.accept("limit.wait_ms", Long.toString(logEntry.waitMicros() / 1000));
            set.accept("limit.refused_by", logEntry.refusedBy());
        }
    }

    record UpstreamSpans(ObservationRegistry registry) implements GatewayFilter {

        @Override
        public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
            URI url = exchange.getRequiredAttribute(GATEWAY_REQUEST_URL_ATTR);
            if (!url.getScheme().matches("https?|wss?") || ServerWebExchangeUtils.isAlreadyRouted(exchange)) {
                return chain.filter(exchange);
            }
            return Mono.deferContextual(request -> {
                Map<String, String> traceHeaders = new HashMap<>();
                SenderContext<Map<String, String>> sender =
                        new SenderContext<>((headers, name, value) -> traceHeaders.put(name, value), Kind.CLIENT);
                sender.setCarrier(traceHeaders);
                Observation span = Observation.createNotStarted("sluice.upstream", () -> sender, registry)
                        .parentObservation(request.getOrDefault(ObservationThreadLocalAccessor.KEY, null))
                        .highCardinalityKeyValue("server.address", url.getRawAuthority())
                        .start();
                return chain.filter(exchange.mutate()
                                .request(outgoing -> traceHeaders.forEach(outgoing::header))
                                .build())
                        .doOnSuccess(done -> span.highCardinalityKeyValue(
                                "http.response.status_code",
                                String.valueOf(
                                        requireNonNull(exchange.getResponse().getStatusCode())
                                                .value())))
                        .doOnError(span::error)
                        .doFinally(signal -> span.stop());
            });
        }
    }
}
