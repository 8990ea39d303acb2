package dev.sluice.core.store;

import static java.util.concurrent.TimeUnit.MINUTES;

import java.util.concurrent.atomic.AtomicLong;

/** Paces a warning that every request of a flood would repeat. Thread-safe. */
public final class OncePerMinute {
    private final AtomicLong dueNanos = new AtomicLong(System.nanoTime());

    public boolean isDue() {
        long due = dueNanos.get();
        long now = System.nanoTime();
        return now - due >= 0 && dueNanos.compareAndSet(due, now + MINUTES.toNanos(1));
    }
}
