package dev.sluice.filters.upstream;

import java.time.Duration;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.factory.RetryGatewayFilterFactory;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.server.ServerWebExchange;

/** One request's calls to upstreams: how the latest went, and what that rules out for the next. */
public final class Attempts {
    /** The header by which an upstream can tell a second attempt from a second request. */
    public static final String IDEMPOTENCY_KEY = "Idempotency-Key";

    private static final String ATTRIBUTE = Attempts.class.getName();

    /**
     * How one call ended.
     *
     * @param status the upstream's own, or null if the call failed
     * @param nanos from the end of the upload to the response's headers
     */
    public record Result(@Nullable HttpStatusCode status, long nanos) {}

    private @Nullable Result latest;
    private int count;
    private boolean mayHaveArrived;
    private @Nullable Duration timeout;
    private @Nullable Consumer<HttpHeaders> responseReader;

    public static Attempts of(ServerWebExchange exchange) {
        return (Attempts) exchange.getAttributes().computeIfAbsent(ATTRIBUTE, name -> new Attempts());
    }

    /** Makes a stock Retry filter around the current one accept the present outcome. */
    public static void stopRetries(ServerWebExchange exchange) {
        exchange.getAttributes().put(RetryGatewayFilterFactory.RETRY_ITERATION_KEY, Integer.MAX_VALUE / 2);
    }

    /** How many calls have ended. */
    public int count() {
        return count;
    }

    public @Nullable Result latest() {
        return latest;
    }

    /** Whether any upstream may have acted on the request. */
    public boolean mayHaveArrived() {
        return mayHaveArrived;
    }

    /** Replaces the route's response timeout for the calls to come; null restores it. */
    public void setTimeout(@Nullable Duration newTimeout) {
        timeout = newTimeout;
    }

    /** Shows each response's headers to the reader before a route filter can change them. */
    public void onResponse(Consumer<HttpHeaders> reader) {
        responseReader = responseReader == null ? reader : responseReader.andThen(reader);
    }

    @Nullable
    Duration timeout() {
        return timeout;
    }

    void answered(ServerHttpResponse response, long nanos) {
        count++;
        latest = new Result(response.getStatusCode(), nanos);
        mayHaveArrived = true;
        if (responseReader != null) {
            responseReader.accept(response.getHeaders());
        }
    }

    void failed(UpstreamException failure, long nanos) {
        count++;
        latest = new Result(null, nanos);
        mayHaveArrived |= !failure.isBeforeSending();
    }
}
