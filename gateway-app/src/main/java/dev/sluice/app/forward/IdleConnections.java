package dev.sluice.app.forward;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.config.HttpClientProperties;
import org.springframework.cloud.gateway.config.HttpClientProperties.Pool.LeasingStrategy;

/**
 * A pool's connections that carry no call. Surplus bytes that arrive after the next request has left cannot be told
 * from its response, so a connection on which they are likely must first rest: stay silent for a second.
 */
final class IdleConnections {
    static final long REST_NANOS = SECONDS.toNanos(1);

    /** Below the idle timeouts of most load balancers, which may drop a connection without a word. */
    private static final Duration USUAL_MAX_IDLE = Duration.ofSeconds(55);

    private static final int MAX_RESTING = 64;

    private final SurplusHistory history;
    private final boolean oldestFirst;
    private final long maxIdleNanos;
    private final long maxLifeNanos;
    private final Deque<UpstreamConnection> ready = new ArrayDeque<>();
    private final Deque<UpstreamConnection> resting = new ArrayDeque<>(0);

    IdleConnections(HttpClientProperties.Pool settings, SurplusHistory history) {
        this.history = history;
        this.oldestFirst = settings.getLeasingStrategy() == LeasingStrategy.FIFO;
        this.maxIdleNanos =
                requireNonNullElse(settings.getMaxIdleTime(), USUAL_MAX_IDLE).toNanos();
        this.maxLifeNanos = settings.getMaxLifeTime() == null
                ? Long.MAX_VALUE
                : settings.getMaxLifeTime().toNanos();
    }

    void add(UpstreamConnection connection) {
        ready.addLast(connection);
    }

    /** Null if a new connection is needed. In that case no more than the given number of idle ones stay open. */
    @Nullable
    UpstreamConnection take(int room, long nowNanos) {
        while (!resting.isEmpty() && resting.getFirst().hasRested(nowNanos)) {
            ready.addFirst(resting.removeFirst());
        }
        while (!ready.isEmpty()) {
            UpstreamConnection connection = oldestFirst ? ready.removeFirst() : ready.removeLast();
            if (closeIfUnusable(connection, nowNanos)) {
                continue;
            }
            if ((!connection.bodyMayFollow() && !history.isSuspect(nowNanos)) || connection.hasRested(nowNanos)) {
                return connection;
            }
            resting.addLast(connection);
        }
        // So that a stream of HEAD requests to a sound upstream does not open a connection each.
        if (resting.size() >= MAX_RESTING && history.isClean(nowNanos)) {
            UpstreamConnection longestResting = resting.removeFirst();
            return closeIfUnusable(longestResting, nowNanos) ? null : longestResting;
        }
        while (resting.size() > Math.min(room, MAX_RESTING)) {
            resting.removeLast().reset();
        }
        return null;
    }

    /** Closes the connections that are past use. Returns whether none is left. */
    boolean evict(long nowNanos) {
        ready.removeIf(connection -> closeIfUnusable(connection, nowNanos));
        resting.removeIf(connection -> closeIfUnusable(connection, nowNanos));
        return ready.isEmpty() && resting.isEmpty();
    }

    private boolean closeIfUnusable(UpstreamConnection connection, long nowNanos) {
        boolean unusable = !connection.isUsable(nowNanos, maxIdleNanos, maxLifeNanos);
        if (unusable) {
            connection.close();
        }
        return unusable;
    }
}
