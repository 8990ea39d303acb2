package dev.sluice.engine.request;

import java.time.Duration;
import java.util.Set;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** One request's calls to upstreams: how the latest went, and whether the request may be sent again. */
public final class Attempts {
    /** The header by which an upstream can tell a second attempt from a second request. */
    public static final String IDEMPOTENCY_KEY = "Idempotency-Key";

    private static final Set<String> IDEMPOTENT = Set.of("GET", "HEAD", "PUT", "DELETE", "OPTIONS", "TRACE");

    /**
     * How one call ended.
     *
     * @param status the upstream's own, or null if the call failed
     * @param nanos from the end of the upload to the response's headers
     */
    public record Result(@Nullable Integer status, long nanos) {}

    private @Nullable Result latest;
    private @Nullable Duration timeout;
    private int count;
    private boolean mayHaveArrived;
    private boolean bodyDropped;

    /** Whether a request may be sent again unasked, when a pooled connection closes without an answer. */
    public static boolean isIdempotent(String method) {
        return IDEMPOTENT.contains(method);
    }

    /** How many calls have ended. */
    public int count() {
        return count;
    }

    public @Nullable Result latest() {
        return latest;
    }

    /** What replaces the route's response timeout, if anything does. */
    public @Nullable Duration timeout() {
        return timeout;
    }

    public void setTimeout(@Nullable Duration newTimeout) {
        timeout = newTimeout;
    }

    /** {@code sent} is false only if no byte of the request can have reached the upstream. */
    public void add(Result result, boolean sent) {
        count++;
        latest = result;
        mayHaveArrived |= sent;
    }

    /** The copy of the body has been given up. */
    public void noteBodyDropped() {
        bodyDropped = true;
    }

    /** Whether a reply may forward the request: its body is at hand, and no write could take effect twice. */
    public boolean mayForward(RequestView request) {
        boolean couldActTwice = mayHaveArrived
                && Set.of("POST", "PATCH").contains(request.method())
                && StringUtils.isBlank(request.header(IDEMPOTENCY_KEY));
        return !couldActTwice && !bodyDropped;
    }
}
