package dev.sluice.filters.breaker;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.sluice.engine.reply.Refusal;
import io.github.resilience4j.circuitbreaker.CallNotPermittedException;
import io.github.resilience4j.circuitbreaker.CircuitBreaker;
import io.github.resilience4j.circuitbreaker.CircuitBreakerConfig;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** One breaker on this node. */
public final class Breaker {

    /** In the order of their numbers in metrics. */
    public enum State {
        CLOSED,
        HALF_OPEN,
        OPEN,
        FORCED_OPEN,
        FORCED_CLOSED;

        public int number() {
            return List.of(values()).indexOf(this);
        }
    }

    /**
     * The permission for one call, which is settled once. Resilience4j's Reactor operator would time the call from end to
     * end, with queueing and uploads; this is told the upstream's own time.
     */
    final class Call {
        private final AtomicBoolean settled = new AtomicBoolean();

        void succeeded(long nanos) {
            if (!settled.getAndSet(true)) {
                circuit.onSuccess(nanos, NANOSECONDS);
            }
        }

        void failed(long nanos, Throwable cause) {
            if (!settled.getAndSet(true)) {
                circuit.onError(nanos, NANOSECONDS, cause);
            }
        }

        /** For a call that says nothing about the upstream. */
        void release() {
            if (!settled.getAndSet(true)) {
                circuit.releasePermission();
            }
        }
    }

    private final CircuitBreaker circuit;

    private final BreakerSettings settings;
    private volatile long openedNanos;

    Breaker(String name, BreakerSettings settings, Duration longestCall) {
        this.settings = settings;
        this.circuit = CircuitBreaker.of(
                name,
                CircuitBreakerConfig.custom()
                        .failureRateThreshold(settings.failureRate())
                        .slidingWindowType(settings.windowType())
                        .slidingWindowSize(settings.windowSize())
                        .minimumNumberOfCalls(settings.minimumCalls())
                        .slowCallRateThreshold(settings.slowCallRate())
                        .slowCallDurationThreshold(settings.slowCall())
                        .permittedNumberOfCallsInHalfOpenState(settings.trialCalls())
                        // Trials that never end, such as endless uploads, would otherwise hold it half-open for ever.
                        .maxWaitDurationInHalfOpenState(longestCall.plus(settings.openFor()))
                        .waitIntervalFunctionInOpenState(attempts -> noteOpening())
                        .writableStackTraceEnabled(false)
                        .build());
    }

    public String name() {
        return circuit.getName();
    }

    /** Resilience4j reads OPEN until the next call; once the wait is over, that call will be a trial. */
    public State state() {
        return switch (circuit.getState()) {
            case OPEN -> openNanosLeft() > 0 ? State.OPEN : State.HALF_OPEN;
            case HALF_OPEN -> State.HALF_OPEN;
            case FORCED_OPEN -> State.FORCED_OPEN;
            case DISABLED -> State.FORCED_CLOSED;
            default -> State.CLOSED;
        };
    }

    public CircuitBreaker.Metrics metrics() {
        return circuit.getMetrics();
    }

    public void forceOpen() {
        circuit.transitionToForcedOpenState();
    }

    /** Lets every call through, whatever its outcome. */
    public void forceClosed() {
        circuit.transitionToDisabledState();
    }

    /** Returns to judging calls, from an empty window. */
    public void reset() {
        circuit.reset();
    }

    /** Null while the breaker is open. */
    @Nullable
    Call tryCall() {
        return circuit.tryAcquirePermission() ? new Call() : null;
    }

    Throwable notPermitted() {
        return CallNotPermittedException.createCallNotPermittedException(circuit);
    }

    long retryAfterSeconds() {
        long nanos = circuit.getState() == CircuitBreaker.State.FORCED_OPEN
                ? settings.openFor().toNanos()
                : openNanosLeft();
        return Math.max(1, Refusal.seconds(NANOSECONDS.toMicros(nanos)));
    }

    private long noteOpening() {
        openedNanos = System.nanoTime();
        return settings.openFor().toMillis();
    }

    private long openNanosLeft() {
        return settings.openFor().toNanos() - (System.nanoTime() - openedNanos);
    }
}
