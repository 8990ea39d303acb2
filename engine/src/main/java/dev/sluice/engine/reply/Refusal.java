package dev.sluice.engine.reply;

import java.util.List;
import java.util.Map;
import java.util.OptionalLong;

/**
 * What the caller gets when no reply is configured, or none applies.
 *
 * @param retryAfterSeconds absent if waiting will not help, or nobody knows how long
 */
public record Refusal(ProblemDetails problem, OptionalLong retryAfterSeconds) {
    public static Refusal storeUnavailable(List<String> policies) {
        return new Refusal(
                ProblemDetails.reducedCapacity("The store of limits is unavailable or full.", policies),
                OptionalLong.of(1));
    }

    /** Seconds, rounded up. */
    public static long seconds(long micros) {
        return (micros + 999_999) / 1_000_000;
    }

    /** The {@code Retry-After} header, if there is a time to give. */
    public Map<String, String> retryAfter() {
        return retryAfterSeconds.isEmpty()
                ? Map.of()
                : Map.of("Retry-After", Long.toString(retryAfterSeconds.getAsLong()));
    }

    public Response toResponse() {
        return problem.toResponse().with(retryAfter());
    }
}
