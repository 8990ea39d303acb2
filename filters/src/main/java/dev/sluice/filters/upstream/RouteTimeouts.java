package dev.sluice.filters.upstream;

import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.util.Map;
import org.springframework.cloud.gateway.config.HttpClientProperties;

/** A route's deadlines, from its metadata or else from {@code httpclient.*}. */
public final class RouteTimeouts {
    public static final String RESPONSE = "response-timeout";
    public static final String CONNECT = "connect-timeout";

    private final long responseMillis;
    private final int connectMillis;

    public RouteTimeouts(HttpClientProperties defaults) {
        this.responseMillis = requireNonNullElse(defaults.getResponseTimeout(), Duration.ofSeconds(30))
                .toMillis();
        this.connectMillis = requireNonNullElse(defaults.getConnectTimeout(), 5000);
    }

    /** As on the stock gateway, a negative number in the metadata turns the timeout off. */
    public Duration response(Map<String, Object> metadata) {
        long millis = metadata.get(RESPONSE) instanceof Number own ? own.longValue() : responseMillis;
        return millis < 0 ? Duration.ofDays(366) : Duration.ofMillis(millis);
    }

    public int connectMillis(Map<String, Object> metadata) {
        return metadata.get(CONNECT) instanceof Number own ? own.intValue() : connectMillis;
    }
}
