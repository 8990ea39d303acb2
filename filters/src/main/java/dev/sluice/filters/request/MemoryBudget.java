package dev.sluice.filters.request;

import java.util.concurrent.atomic.AtomicLong;

/**
 * The bytes that a node may hold for its clients, all together. Large optional copies stop at half of it, and large
 * necessary ones at three quarters, so that a flood of either leaves room for small requests.
 */
public final class MemoryBudget {
    /** A process has one heap, and so one budget. */
    public static final MemoryBudget NODE =
            new MemoryBudget(Runtime.getRuntime().maxMemory() / 4);

    private static final int SMALL_BYTES = 64 * 1024;

    private final long capacity;
    private final AtomicLong used = new AtomicLong();
    private final AtomicLong refusals = new AtomicLong();

    MemoryBudget(long capacity) {
        this.capacity = capacity;
    }

    public long capacity() {
        return capacity;
    }

    public long used() {
        return used.get();
    }

    /** How often a reservation could not grow. */
    public long refusals() {
        return refusals.get();
    }

    /** For what a request cannot do without. Where it cannot grow, answer 503. */
    public Reservation necessary() {
        return new Reservation(capacity, capacity / 4 * 3);
    }

    /** For a copy that is skipped where it cannot grow. */
    public Reservation optional() {
        return new Reservation(capacity / 8 * 5, capacity / 2);
    }

    /** One holder's part of the budget, empty at first. It is thread-safe. */
    public final class Reservation implements AutoCloseable {
        private final long ceilingWhileSmall;
        private final long ceiling;
        private long held;
        private boolean closed;

        private Reservation(long ceilingWhileSmall, long ceiling) {
            this.ceilingWhileSmall = ceilingWhileSmall;
            this.ceiling = ceiling;
        }

        /** Takes all of these bytes or none. */
        public synchronized boolean tryGrow(long bytes) {
            long most = held + bytes <= SMALL_BYTES ? ceilingWhileSmall : ceiling;
            if (closed) {
                return false;
            }
            if (used.getAndUpdate(all -> all + bytes <= most ? all + bytes : all) + bytes > most) {
                refusals.incrementAndGet();
                return false;
            }
            held += bytes;
            return true;
        }

        /** Gives back up to this many bytes. */
        public synchronized void shrink(long bytes) {
            long freed = Math.min(bytes, held);
            held -= freed;
            used.addAndGet(-freed);
        }

        /** Gives everything back, for good. */
        @Override
        public synchronized void close() {
            closed = true;
            shrink(held);
        }
    }
}
