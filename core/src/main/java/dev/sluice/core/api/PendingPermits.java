package dev.sluice.core.api;

import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;

/** The callers that wait for a permit, so that closing {@link Limits} can answer them. */
final class PendingPermits {
    private final Map<Permit, CompletableFuture<Permit>> byRefusal = new ConcurrentHashMap<>();
    private final AtomicBoolean closed = new AtomicBoolean();

    void requireOpen() {
        if (closed.get()) {
            throw new IllegalStateException("these limits have been closed");
        }
    }

    /** A future that gets the refusal if it is still open at the close. */
    CompletableFuture<Permit> add(Permit refusal) {
        CompletableFuture<Permit> permit = new CompletableFuture<>();
        byRefusal.put(refusal, permit);
        permit.whenComplete((answer, failure) -> byRefusal.remove(refusal));
        if (closed.get()) {
            permit.complete(refusal);
        }
        return permit;
    }

    /** Returns false if it was closed before. */
    boolean close() {
        boolean first = closed.compareAndSet(false, true);
        byRefusal.forEach((refusal, permit) -> permit.complete(refusal));
        return first;
    }
}
