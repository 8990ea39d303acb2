package dev.sluice.core.memory;

import dev.sluice.core.store.Charge;
import dev.sluice.core.store.Counter;
import dev.sluice.core.store.MicroClock;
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
final class Meters {
    /** More than one for each insertion, so that sweeping outruns growth. */
    private static final int SWEPT_PER_INSERT = 2;

    private static final int SWEPT_WHEN_FULL = 256;

    /** A table never shrinks, so after a flood the walk between its last few entries would be long. */
    private static final int NOT_WORTH_SWEEPING = 4096;

    private final Map<Counter, Meter> meters = new ConcurrentHashMap<>();

    private final int maxKeys;
    private final MicroClock clock;
    private final CounterLocks locks;
    private Iterator<Map.Entry<Counter, Meter>> sweep = Collections.emptyIterator();

    Meters(int maxKeys, MicroClock clock, CounterLocks locks) {
        this.maxKeys = maxKeys;
        this.clock = clock;
        this.locks = locks;
    }

    /** Drops some expired meters if this counter is new. It takes their locks, so the caller must hold none. */
    void makeRoomFor(Counter counter) {
        int size = meters.size();
        if ((size >= maxKeys || size > NOT_WORTH_SWEEPING) && !meters.containsKey(counter)) {
            sweep(size >= maxKeys ? SWEPT_WHEN_FULL : SWEPT_PER_INSERT);
        }
    }

    /** The counter's meter at this time, or null if it is new and there is no room for it. */
    @Nullable
    Meter read(Charge charge, long now) {
        Meter stored = meters.get(charge.counter());
        if (stored == null) {

            return meters.size() < maxKeys ? Meter.fresh(now, charge.rule()) : null;
        }
        if (hasExpired(stored, now)) {
            remove(charge.counter());
            return Meter.fresh(now, charge.rule());
        }
        Meter current = stored.at(now, charge.rule());
        if (now < stored.now()) {
            // Noted even for a refusal, so that quota returns from the new time on.
            write(charge.counter(), current);
        }
        return current;
    }

    void write(Counter counter, Meter meter) {
        meters.put(counter, meter);
    }

    void remove(Counter counter) {
        meters.remove(counter);
    }

    private synchronized void sweep(int count) {
        long now = clock.nowMicros();
        if (!sweep.hasNext()) {
            sweep = meters.entrySet().iterator();
        }
        for (int i = 0; i < count && sweep.hasNext(); i++) {
            Map.Entry<Counter, Meter> seen = sweep.next();
            if (hasExpired(seen.getValue(), now)) {
                // A request may be reading it at an earlier time, or have charged it since.
                synchronized (locks.of(seen.getKey())) {
                    meters.remove(seen.getKey(), seen.getValue());
                }
            }
        }
    }

    /** Rounded up to the millisecond, like a key in Redis. */
    private static boolean hasExpired(Meter meter, long now) {
        return now / 1000 > meter.expiresAt() / 1000 + 1;
    }
}
