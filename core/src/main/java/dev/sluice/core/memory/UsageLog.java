package dev.sluice.core.memory;

import dev.sluice.core.quota.RateQuota;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.Counter;
import dev.sluice.core.store.Grant;
import dev.sluice.core.store.MicroClock;
import dev.sluice.core.store.Receipt;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Units of {@link RateQuota}s that were used and that another store has yet to be told of. Each is kept for as long as
 * its algorithm would count it, within the same bounds as a {@link MemoryStore}'s keys. Thread-safe.
 */
public final class UsageLog {
    private final MicroClock clock;
    private final CounterLocks locks = new CounterLocks();
    private final Meters meters;

    /** Units that count from the given time. A bucket's may be a fraction, since it drains continuously. */
    public record Usage(Charge charge, long atMicros, double units) {}

    public UsageLog(MicroClock clock, int maxKeys) {
        this.clock = clock;
        this.meters = new Meters(maxKeys, clock, locks);
    }

    /** Notes the charge's cost. Returns what withdraws it, or null if its limit has no room for another key. */
    public @Nullable Grant add(Charge charge) {
        if (!meters.makeRoomFor(charge.counter())) {
            return null;
        }
        synchronized (locks.of(charge.counter())) {
            long now = clock.nowMicros();
            Meter meter = meters.readOrFresh(charge, now);
            Receipt receipt = new Receipt(now, 0, meter.mark(0));
            meters.write(charge.counter(), meter.take(0));
            return () -> meters.giveBack(charge, receipt);
        }
    }

    public void forget(Counter counter) {
        synchronized (locks.of(counter)) {
            meters.remove(counter);
        }
    }

    /** Removes the counters that pass the test, and hands over what still counts of each. The receiver may block. */
    public void drain(Predicate<Counter> test, Consumer<Usage> receiver) {
        for (Counter counter : meters.counters()) {
            Meter meter = test.test(counter) ? take(counter) : null;
            if (meter != null) {
                meter.at(clock.nowMicros(), meter.rule())
                        .forEachUse((at, units) ->
                                receiver.accept(new Usage(new Charge(counter, meter.rule()), at, units)));
            }
        }
    }

    private @Nullable Meter take(Counter counter) {
        synchronized (locks.of(counter)) {
            return meters.remove(counter);
        }
    }
}
