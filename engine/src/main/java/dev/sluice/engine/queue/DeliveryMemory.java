package dev.sluice.engine.queue;

import dev.sluice.engine.request.MemoryBudget;
import org.jspecify.annotations.Nullable;

/**
 * Takes what deliveries hold from the node's budget. One at a time may go without, so that a backlog is delivered even
 * while clients hold all of it. Confined to the dispatcher's loop.
 */
final class DeliveryMemory {
    /** Sealed, as JSON, and as the body. */
    private static final int COPIES = 3;

    private static final int EXCHANGE_BYTES = 16 * 1024;

    private boolean overdrawn;

    /** Returns what gives the memory back, or null if there is none for an entry of this size. */
    @Nullable
    Runnable reserve(long entryBytes) {
        MemoryBudget.Reservation reservation = MemoryBudget.NODE.necessary();
        if (reservation.tryGrow(COPIES * entryBytes + EXCHANGE_BYTES)) {
            return reservation::close;
        }
        if (overdrawn) {
            return null;
        }
        overdrawn = true;
        return () -> overdrawn = false;
    }
}
