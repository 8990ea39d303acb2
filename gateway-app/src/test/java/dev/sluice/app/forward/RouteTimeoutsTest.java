package dev.sluice.app.forward;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.filters.upstream.RouteTimeouts;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.springframework.cloud.gateway.config.HttpClientProperties;

class RouteTimeoutsTest {
    private static final Duration YEAR = Duration.ofDays(365);

    private final RouteTimeouts timeouts = new RouteTimeouts(new HttpClientProperties());

    @Test
    void onlyStreamsMayStayQuietByDefault() {
        assertThat(timeouts.read(Map.of(), null)).hasMinutes(5);
        assertThat(timeouts.read(Map.of(), "application/json")).hasMinutes(5);
        assertThat(timeouts.read(Map.of(), "text/event-stream;charset=UTF-8")).isGreaterThan(YEAR);
        assertThat(timeouts.read(Map.of(), "application/grpc+proto")).isGreaterThan(YEAR);
        assertThat(timeouts.readOfWebSocket(Map.of())).isGreaterThan(YEAR);
    }

    @Test
    void aRoutesOwnReadTimeoutHoldsForEveryType() {
        assertThat(timeouts.read(Map.of(RouteTimeouts.READ, 2000), "text/event-stream"))
                .hasSeconds(2);
        assertThat(timeouts.read(Map.of(RouteTimeouts.READ, -1), "text/plain")).isGreaterThan(YEAR);
    }
}
