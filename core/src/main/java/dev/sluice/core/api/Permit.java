package dev.sluice.core.api;

import dev.sluice.core.store.Verdict;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;

/** A limit's answer. Closing it frees a granted slot, and does nothing otherwise. */
public final class Permit implements AutoCloseable {
    private final Verdict verdict;
    private final AtomicBoolean closed = new AtomicBoolean();

    Permit(Verdict verdict) {
        this.verdict = verdict;
    }

    public boolean isGranted() {
        return !verdict.isOver();
    }

    public long remaining() {
        return verdict.remaining();
    }

    /** When a refused rate will allow the request. Empty where nobody knows, or it never will. */
    public Optional<Duration> retryAfter() {
        boolean known = verdict.outcome() == Verdict.Outcome.EXCEEDED
                && !verdict.charge().rule().takesSlot();
        return known ? Optional.of(Duration.of(verdict.waitMicros(), ChronoUnit.MICROS)) : Optional.empty();
    }

    @Override
    public void close() {
        if (verdict.charge().rule().takesSlot() && closed.compareAndSet(false, true)) {
            verdict.undo();
        }
    }
}
