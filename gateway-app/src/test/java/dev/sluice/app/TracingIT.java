package dev.sluice.app;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Upstream;
import dev.sluice.redis.fixture.Ports;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import reactor.netty.DisposableServer;
import reactor.netty.http.server.HttpServer;

class TracingIT {
    private static final String TRACE = "4bf92f3577b34da6a3ce929d0e0e4736";
    private static final String PARENT = "00-" + TRACE + "-00f067aa0ba902b7-01";

    @AutoClose
    private final Upstream upstream = new Upstream("upstream");

    private Config config() {
        return new Config(upstream.url())
                .route(
                        "api",
                        Config.rateLimit("rate: 2/s, burst: 1, max-wait: 1s"),
                        Config.rateLimit("rate: 2/h, name: hourly"),
                        "CircuitBreaker");
    }

    @Test
    void withoutAnEndpointTheContextPassesThroughAndNothingIsObserved() {
        try (GatewayProcess gateway =
                GatewayProcess.shipped(config(), "-verbose:class").ready()) {
            gateway.http().get("/api", "traceparent", PARENT);
            assertThat(upstream.last().headers().get("traceparent")).isEqualTo(PARENT);
            assertThat(gateway.log())
                    .contains("dev.sluice.core.admission.Limiter")
                    .doesNotContain("SdkTracerProviderBuilder", "SimpleObservation ");
            gateway.expectError("[class,load]");
        }
    }

    @Test
    void withOneTheSpansSayWhatLimitsAndBreakersDid() {
        StringBuffer exported = new StringBuffer();
        DisposableServer collector = HttpServer.create()
                .host("127.0.0.1")
                .port(Ports.free())
                .handle((request, response) -> request.receive()
                        .aggregate()
                        .asString(ISO_8859_1)
                        .doOnNext(exported::append)
                        .then())
                .bindNow();
        try (GatewayProcess gateway = GatewayProcess.watched(config().set(
                                "management.opentelemetry.tracing.export",
                                "{schedule-delay: 200ms, otlp.endpoint: 'http://127.0.0.1:" + collector.port()
                                        + "/v1/traces'}"))
                .ready()) {
            gateway.http().get("/.sluice/queue/secret-ticket", "traceparent", PARENT);
            assertThat(gateway.http().statuses(3, "/api", "traceparent", PARENT))
                    .containsExactly(200, 200, 429);
            assertThat(upstream.last().headers().getAll("traceparent"))
                    .singleElement()
                    .asString()
                    .contains(TRACE)
                    .isNotEqualTo(PARENT);
            // In OTLP's protobuf an attribute's value follows its name after four bytes.
            await().untilAsserted(() -> assertThat(List.of(
                            "limit.decision.{4}admitted",
                            "limit.decision.{4}queued",
                            "limit.wait_ms.{4}[1-5]\\d\\d",
                            "limit.refused_by.{4}hourly",
                            "breaker.state.{4}closed",
                            "upstream"))
                    .allSatisfy(attribute -> assertThat(exported).containsPattern("(?s)sluice." + attribute)));
            assertThat(exported).contains("/.sluice/queue/TICKET").doesNotContain("secret-ticket");
        } finally {
            collector.dispose();
        }
    }
}
