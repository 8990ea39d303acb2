package dev.sluice.core.memory;

import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.MicroClock;
import dev.sluice.core.store.RefundReceipt;
import java.util.Collections;
import java.util.Iterator;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The meters of a bounded number of counters. Only expired ones are dropped, so a flood of new keys cannot reset an
 * active caller's count. To read, write or remove a counter, hold its lock. Requests that add keys at the same moment
 * may together pass the bound.
 */
final class LimitStates {
    /** More than one for each insertion, so that sweeping outruns growth. */
    private static final int SWEPT_PER_INSERT = 2;

    private static final int SWEPT_WHEN_FULL = 64;

    /** A table never shrinks, so after a flood the walk between its last few entries would be long. */
    private static final int NOT_WORTH_SWEEPING = 4096;

    private final Map<CounterId, LimitState> states = new ConcurrentHashMap<>();

    private final KeyBudget budget;
    private final MicroClock clock;
    private final CounterLocks locks;
    private Iterator<Map.Entry<CounterId, LimitState>> sweep = Collections.emptyIterator();

    LimitStates(int maxKeys, MicroClock clock, CounterLocks locks) {
        this.budget = new KeyBudget(maxKeys);
        this.clock = clock;
        this.locks = locks;
    }

    /**
     * Returns whether the counter has a meter or may get one. It drops some expired meters if the counter is new, and
     * takes their locks, so the caller must hold none.
     */
    boolean makeRoomFor(CounterId counter) {
        if (states.containsKey(counter)) {
            return true;
        }
        if (!budget.hasRoom(counter.limit())) {
            sweep(SWEPT_WHEN_FULL);
            return budget.hasRoom(counter.limit());
        }
        if (states.size() > NOT_WORTH_SWEEPING) {
            sweep(SWEPT_PER_INSERT);
        }
        return true;
    }

    /** The stored meter, whatever its age. It needs no lock. */
    @Nullable
    LimitState peek(CounterId counter) {
        return states.get(counter);
    }

    /** The counter's meter at this time, or null if it has none that counts. */
    @Nullable
    LimitState read(Charge charge, long now) {
        LimitState stored = states.get(charge.counter());
        if (stored == null) {
            return null;
        }
        if (hasExpired(stored, now)) {
            remove(charge.counter());
            return null;
        }
        LimitState current = stored.at(now, charge.rule());
        if (now < stored.now()) {
            // Noted even for a refusal, so that quota returns from the new time on.
            write(charge.counter(), current);
        }
        return current;
    }

    LimitState readOrFresh(Charge charge, long now) {
        LimitState stored = read(charge, now);
        return stored == null ? LimitState.fresh(now, charge.rule()) : stored;
    }

    void write(CounterId counter, LimitState state) {
        LimitState before = states.put(counter, state);
        int growth = state.bytes() - (before == null ? 0 : before.bytes());
        if (growth > 0 && before != null && !budget.hasRoom(counter.limit())) {
            LimitState smaller = state.compacted();
            states.put(counter, smaller);
            growth = smaller.bytes() - before.bytes();
        }
        budget.add(counter.limit(), growth);
    }

    @Nullable
    LimitState remove(CounterId counter) {
        LimitState removed = states.remove(counter);
        if (removed != null) {
            budget.add(counter.limit(), -removed.bytes());
        }
        return removed;
    }

    /** Takes the counter's lock itself. */
    void giveBack(Charge charge, RefundReceipt receipt) {
        synchronized (locks.of(charge.counter())) {
            long now = clock.nowMicros();
            LimitState state = readOrFresh(charge, now);
            // After a step back of the clock, a receipt's times no longer match the meter's.
            if (charge.rule().takesSlot() || now >= receipt.chargedAtMicros()) {
                write(charge.counter(), state.giveBack(receipt));
            }
        }
    }

    Iterable<CounterId> counters() {
        return states.keySet();
    }

    private synchronized void sweep(int count) {
        long now = clock.nowMicros();
        if (!sweep.hasNext()) {
            sweep = states.entrySet().iterator();
        }
        for (int i = 0; i < count && sweep.hasNext(); i++) {
            Map.Entry<CounterId, LimitState> seen = sweep.next();
            if (hasExpired(seen.getValue(), now)) {
                // A request may be reading it at an earlier time, or have charged it since.
                synchronized (locks.of(seen.getKey())) {
                    if (states.remove(seen.getKey(), seen.getValue())) {
                        budget.add(seen.getKey().limit(), -seen.getValue().bytes());
                    }
                }
            }
        }
    }

    /** Rounded up to the millisecond, like a key in Redis. */
    static boolean hasExpired(LimitState state, long now) {
        return now / 1000 > state.expiresAt() / 1000 + 1;
    }
}
