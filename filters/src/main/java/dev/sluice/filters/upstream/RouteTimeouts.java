package dev.sluice.filters.upstream;

import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.config.HttpClientProperties;
import org.springframework.http.MediaType;
import org.springframework.util.StringUtils;

/** A route's deadlines, from its metadata or else from {@code httpclient.*}. */
public final class RouteTimeouts {
    public static final String RESPONSE = "response-timeout";
    public static final String CONNECT = "connect-timeout";
    public static final String READ = "read-timeout";

    private static final Duration OFF = Duration.ofDays(366);
    private static final long USUAL_READ_MILLIS = Duration.ofMinutes(5).toMillis();

    private final long responseMillis;
    private final int connectMillis;

    public RouteTimeouts(HttpClientProperties defaults) {
        this.responseMillis = requireNonNullElse(defaults.getResponseTimeout(), Duration.ofSeconds(30))
                .toMillis();
        this.connectMillis = requireNonNullElse(defaults.getConnectTimeout(), 5000);
    }

    /** As on the stock gateway, a negative number in the metadata turns the timeout off. */
    public Duration response(Map<String, Object> metadata) {
        return duration(metadata, RESPONSE, responseMillis);
    }

    /** The longest silence within a response of this type. Event streams and gRPC calls may be quiet for good. */
    public Duration read(Map<String, Object> metadata, @Nullable String contentType) {
        boolean mayBeQuiet = StringUtils.startsWithIgnoreCase(contentType, MediaType.TEXT_EVENT_STREAM_VALUE)
                || StringUtils.startsWithIgnoreCase(contentType, "application/grpc");
        return duration(metadata, READ, mayBeQuiet ? -1 : USUAL_READ_MILLIS);
    }

    public Duration readOfWebSocket(Map<String, Object> metadata) {
        return duration(metadata, READ, -1);
    }

    /** How long an upstream may take none of an upload. That is limited even where its answer may take for ever. */
    Duration upload(Map<String, Object> metadata, Duration response) {
        return response.equals(OFF) ? duration(metadata, READ, USUAL_READ_MILLIS) : response;
    }

    public int connectMillis(Map<String, Object> metadata) {
        return metadata.get(CONNECT) instanceof Number own ? own.intValue() : connectMillis;
    }

    private static Duration duration(Map<String, Object> metadata, String name, long usualMillis) {
        long millis = metadata.get(name) instanceof Number own ? own.longValue() : usualMillis;
        return millis < 0 ? OFF : Duration.ofMillis(millis);
    }
}
