package dev.sluice.core.memory;

import dev.sluice.core.store.Charge;
import dev.sluice.core.store.Counter;
import java.util.Collections;
import java.util.Iterator;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The meters of a bounded number of counters. Only expired ones are dropped, so a flood of new keys cannot reset an
 * active caller's count. The caller holds a counter's lock; threads that add keys at once may pass the bound by one each.
 */
final class Meters {
    /** More than one for each insertion, so that sweeping outruns growth. */
    private static final int SWEPT_PER_INSERT = 2;

    private static final int SWEPT_WHEN_FULL = 256;

    /** A table never shrinks, so after a flood the walk between its last few entries would be long. */
    private static final int NOT_WORTH_SWEEPING = 4096;

    private final Map<Counter, Meter> meters = new ConcurrentHashMap<>();

    private final int maxKeys;
    private Iterator<Map.Entry<Counter, Meter>> sweep = Collections.emptyIterator();

    Meters(int maxKeys) {
        this.maxKeys = maxKeys;
    }

    /** The counter's meter at this time, or null if it is new and there is no room for it. */
    @Nullable
    Meter read(Charge charge, long now) {
        Meter stored = meters.get(charge.counter());
        if (stored == null) {
            if (meters.size() >= maxKeys) {
                sweep(SWEPT_WHEN_FULL, now);
            } else if (meters.size() > NOT_WORTH_SWEEPING) {
                sweep(SWEPT_PER_INSERT, now);
            }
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

    private synchronized void sweep(int count, long now) {
        if (!sweep.hasNext()) {
            sweep = meters.entrySet().iterator();
        }
        for (int i = 0; i < count && sweep.hasNext(); i++) {
            Map.Entry<Counter, Meter> seen = sweep.next();
            if (hasExpired(seen.getValue(), now)) {
                // Unless another thread has charged it since.
                meters.remove(seen.getKey(), seen.getValue());
            }
        }
    }

    /** Rounded up to the millisecond, like a key in Redis. */
    private static boolean hasExpired(Meter meter, long now) {
        return now / 1000 > meter.expiresAt() / 1000 + 1;
    }
}
