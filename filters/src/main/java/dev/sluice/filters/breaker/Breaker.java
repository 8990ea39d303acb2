package dev.sluice.filters.breaker;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.sluice.filters.reply.Refusal;
import io.github.resilience4j.circuitbreaker.CircuitBreaker;
import io.github.resilience4j.circuitbreaker.CircuitBreakerConfig;
import io.github.resilience4j.reactor.circuitbreaker.operator.CircuitBreakerOperator;
import io.netty.util.concurrent.FastThreadLocal;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** One breaker on this node. */
public final class Breaker {
    /**
     * Resilience4j's operator times a call by reading a clock at both ends, which would include queueing and uploads.
     * So its clock reads 0, except just after a call has put the upstream's own time here.
     */
    private static final FastThreadLocal<long[]> CALL_NANOS = new FastThreadLocal<>() {
        @Override
        protected long[] initialValue() {
            return new long[1];
        }
    };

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

    /** A call that an upstream answered or failed; {@code error} is null if it answered. */
    record Call(boolean failed, long nanos, @Nullable Throwable error) {}

    /** Ends a call that says nothing about the upstream. Its permission is given back. */
    static final class Uncounted extends RuntimeException {
        Uncounted(@Nullable Throwable error) {
            super(null, error, false, false);
        }
    }

    private final CircuitBreaker circuit;
    private final CircuitBreakerOperator<Call> operator;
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
                        .recordResult(call -> ((Call) call).failed())
                        .ignoreException(Uncounted.class::isInstance)
                        .currentTimestampFunction(clock -> takeCallNanos(), NANOSECONDS)
                        .writableStackTraceEnabled(false)
                        .build());
        this.operator = CircuitBreakerOperator.of(circuit);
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

    /** Fails with CallNotPermittedException instead of making the call while the breaker is open. */
    Mono<Call> guard(Mono<Call> call) {
        return Mono.from(operator.apply(call.doOnNext(ended -> CALL_NANOS.get()[0] = ended.nanos())));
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

    private static long takeCallNanos() {
        long[] staged = CALL_NANOS.get();
        long nanos = staged[0];
        staged[0] = 0;
        return nanos;
    }
}
