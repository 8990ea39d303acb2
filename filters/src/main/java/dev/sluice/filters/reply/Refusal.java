package dev.sluice.filters.reply;

import java.util.List;
import java.util.OptionalLong;
import org.springframework.http.HttpHeaders;
import org.springframework.http.server.reactive.ServerHttpResponse;
import reactor.core.publisher.Mono;

/**
 * What the caller gets when no reply is configured, or none applies.
 *
 * @param retryAfterSeconds absent if waiting will not help, or nobody knows how long
 */
public record Refusal(ProblemDetails problem, OptionalLong retryAfterSeconds) {
    public static Refusal storeUnavailable(List<String> policies) {
        return new Refusal(
                ProblemDetails.reducedCapacity("The store of limits is unavailable or full.", policies), OptionalLong.of(1));
    }

    /** Seconds, rounded up. */
    public static long seconds(long micros) {
        return (micros + 999_999) / 1_000_000;
    }

    public void addRetryAfter(ServerHttpResponse response) {
        retryAfterSeconds.ifPresent(
                seconds -> response.getHeaders().set(HttpHeaders.RETRY_AFTER, Long.toString(seconds)));
    }

    Mono<Void> write(ServerHttpResponse response) {
        addRetryAfter(response);
        return problem.write(response);
    }
}
