package dev.sluice.core.memory;

import dev.sluice.core.quota.RateQuota;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.Grant;
import dev.sluice.core.store.MicroClock;
import dev.sluice.core.store.RefundReceipt;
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
    private final LimitStates states;

    /** Units that count from the given time. A bucket's may be a fraction, since it drains continuously. */
    public record Usage(Charge charge, long atMicros, double units) {}

    public UsageLog(MicroClock clock, int maxKeys) {
        this.clock = clock;
        this.states = new LimitStates(maxKeys, clock, locks);
    }

    /** Notes the charge's cost. Returns what withdraws it, or null if its limit has no room for another key. */
    public @Nullable Grant add(Charge charge) {
        if (!states.makeRoomFor(charge.counter())) {
            return null;
        }
        synchronized (locks.of(charge.counter())) {
            long now = clock.nowMicros();
            LimitState state = states.readOrFresh(charge, now);
            RefundReceipt receipt = new RefundReceipt(now, 0, state.mark(0));
            states.write(charge.counter(), state.take(0));
            return () -> states.giveBack(charge, receipt);
        }
    }

    public void forget(CounterId counter) {
        synchronized (locks.of(counter)) {
            states.remove(counter);
        }
    }

    /** Removes the counters that pass the test, and hands over what still counts of each. The receiver may block. */
    public void drain(Predicate<CounterId> test, Consumer<Usage> receiver) {
        for (CounterId counter : states.counters()) {
            LimitState state = test.test(counter) ? take(counter) : null;
            if (state != null) {
                state.at(clock.nowMicros(), state.rule())
                        .forEachUse((at, units) ->
                                receiver.accept(new Usage(new Charge(counter, state.rule()), at, units)));
            }
        }
    }

    private @Nullable LimitState take(CounterId counter) {
        synchronized (locks.of(counter)) {
            return states.remove(counter);
        }
    }
}
