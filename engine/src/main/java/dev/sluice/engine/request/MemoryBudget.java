package dev.sluice.engine.request;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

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
    private final Map<String, Long> heldByClient = new ConcurrentHashMap<>();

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

    /** For what the node cannot do without. Where it cannot grow, answer 503. */
    public Reservation necessary() {
        return necessaryFor(null);
    }

    /** As {@link #necessary}, for what a client can make last. It counts towards that client's {@link FairShare}. */
    public Reservation necessaryFor(@Nullable Client client) {
        return new Reservation(capacity, capacity / 4 * 3, client);
    }

    /** For a copy that is skipped where it cannot grow. */
    public Reservation optional() {
        return new Reservation(capacity / 8 * 5, capacity / 2, null);
    }

    /** One holder's part of the budget, empty at first. It is thread-safe. */
    public final class Reservation implements AutoCloseable {
        private final long ceilingWhileSmall;
        private final long ceiling;
        private final @Nullable Client client;
        private long held;
        private long heldOfShare;
        private boolean closed;

        private Reservation(long ceilingWhileSmall, long ceiling, @Nullable Client client) {
            this.client = client;
            this.ceilingWhileSmall = ceilingWhileSmall;
            this.ceiling = ceiling;
        }

        /** Takes all of these bytes or none. */
        public synchronized boolean tryGrow(long bytes) {
            long most = held + bytes <= SMALL_BYTES ? ceilingWhileSmall : ceiling;
            if (closed) {
                return false;
            }
            long free = capacity - used.get() - bytes;
            String key = client != null && FairShare.applies(free, capacity) ? client.key() : null;
            if ((key != null && !FairShare.allowsMore(heldByClient.getOrDefault(key, 0L), free))
                    || used.getAndUpdate(all -> all + bytes <= most ? all + bytes : all) + bytes > most) {
                refusals.incrementAndGet();
                return false;
            }
            held += bytes;
            if (key != null) {
                heldOfShare += bytes;
                heldByClient.merge(key, bytes, Long::sum);
            }
            return true;
        }

        /** Gives everything back, for good. */
        @Override
        public synchronized void close() {
            closed = true;
            used.addAndGet(-held);
            if (client != null && heldOfShare > 0) {
                heldByClient.computeIfPresent(
                        client.key(), (key, all) -> all == heldOfShare ? null : all - heldOfShare);
            }
            held = 0;
            heldOfShare = 0;
        }
    }
}
