package dev.sluice.redis;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MICROSECONDS;

import dev.sluice.core.quota.Slots;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** The slots that this node holds in Redis. Confined to the store's loop. */
final class SlotLeases {
    /** Two renewals can be lost before a lease ends. */
    private static final int RENEWALS_PER_LEASE = 3;

    private final Map<CounterId, Lease> leases = new HashMap<>();
    private final Consumer<ScriptOperation> redis;
    private final Consumer<CounterId> slotFreed;

    private static final class Lease {
        Charge charge;
        long held;
        long renewedNanos = System.nanoTime();

        Lease(Charge charge) {
            this.charge = charge;
        }
    }

    SlotLeases(Consumer<ScriptOperation> redis, Consumer<CounterId> slotFreed) {
        this.redis = redis;
        this.slotFreed = slotFreed;
    }

    void taken(Charge charge) {
        Lease lease = leases.computeIfAbsent(charge.counter(), counter -> new Lease(charge));
        lease.charge = charge;
        lease.held++;
    }

    void release(CounterId counter) {
        Lease lease = requireNonNull(leases.get(counter));
        if (--lease.held == 0) {
            leases.remove(counter);
        }
        state(lease).thenRun(() -> slotFreed.accept(counter));
    }

    void renewDue() {
        long now = System.nanoTime();
        for (Lease lease : leases.values()) {
            long leaseNanos = MICROSECONDS.toNanos(((Slots) lease.charge.rule().quota()).leaseMicros());
            if (now - lease.renewedNanos >= leaseNanos / RENEWALS_PER_LEASE) {
                state(lease);
            }
        }
    }

    /** For a Redis that may have lost them. */
    void renewAll() {
        leases.values().forEach(this::state);
    }

    private CompletableFuture<Long> state(Lease lease) {
        lease.renewedNanos = System.nanoTime();
        CounterId counter = lease.charge.counter();
        ScriptOperation.Hold hold =
                new ScriptOperation.Hold(lease.charge, () -> held(counter), new CompletableFuture<>());
        redis.accept(hold);
        return hold.remaining();
    }

    private long held(CounterId counter) {
        Lease lease = leases.get(counter);
        return lease == null ? 0 : lease.held;
    }
}
