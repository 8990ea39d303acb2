package dev.sluice.core.memory;

import dev.sluice.core.store.Charge;
import dev.sluice.core.store.Counter;
import dev.sluice.core.store.Decision;
import dev.sluice.core.store.Grant;
import dev.sluice.core.store.MicroClock;
import dev.sluice.core.store.Receipt;
import dev.sluice.core.store.Rule;
import dev.sluice.core.store.Store;
import dev.sluice.core.store.Verdict;
import dev.sluice.core.store.Verdict.Outcome;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Keeps counters in this process. Past its bound on keys, a new key is {@link Outcome#UNAVAILABLE}. */
public final class MemoryStore implements Store {
    public static final int DEFAULT_MAX_KEYS = 1_100_000;

    private final MicroClock clock;
    private final Meters meters;
    private final CounterLocks locks = new CounterLocks();

    private final List<Consumer<Counter>> slotListeners = new CopyOnWriteArrayList<>();

    public MemoryStore(MicroClock clock, int maxKeys) {
        this.clock = clock;
        this.meters = new Meters(maxKeys, clock, locks);
    }

    @Override
    public CompletableFuture<Decision> charge(List<Charge> charges) {
        return CompletableFuture.completedFuture(decide(charges));
    }

    @Override
    public void onSlotFreed(Consumer<Counter> listener) {
        slotListeners.add(listener);
    }

    /** As {@link #charge}, for callers that have no use for a future. */
    public Decision decide(List<Charge> charges) {
        for (Charge charge : charges) {
            meters.makeRoomFor(charge.counter());
        }
        return locks.holding(charges, () -> decideLocked(charges));
    }

    private Decision decideLocked(List<Charge> charges) {
        long now = clock.nowMicros();
        List<Reading> readings = new ArrayList<>(charges.size());
        boolean admitted = true;
        for (Charge charge : charges) {
            Reading reading = read(charge, now);
            admitted &= reading.fits() || !charge.rule().isEnforced();
            readings.add(reading);
        }
        List<Verdict> verdicts = new ArrayList<>(charges.size());
        for (Reading reading : readings) {
            verdicts.add(settle(reading, admitted));
        }
        return new Decision(verdicts);
    }

    private record Reading(Charge charge, @Nullable Meter meter, long waitMicros, boolean fits) {}

    private Reading read(Charge charge, long now) {
        Rule rule = charge.rule();
        if (rule.mode() == Rule.Mode.RESET) {
            meters.remove(charge.counter());
        }
        Meter meter = meters.read(charge, now);
        long wait = meter == null || rule.mode() == Rule.Mode.DEBT ? 0 : meter.waitFor(rule.cost());
        // A slot cannot be reserved, because nobody knows when it will come free.
        return new Reading(charge, meter, wait, meter != null && wait <= (rule.takesSlot() ? 0 : rule.maxWaitMicros()));
    }

    private Verdict settle(Reading reading, boolean admitted) {
        Charge charge = reading.charge();
        Meter meter = reading.meter();
        if (meter == null) {
            return Verdict.uncounted(charge, Outcome.UNAVAILABLE);
        }
        Grant grant = null;
        if (admitted && reading.fits() && charge.rule().takes()) {
            Receipt receipt = new Receipt(meter.now(), reading.waitMicros(), meter.mark(reading.waitMicros()));
            meter = meter.take(reading.waitMicros());
            meters.write(charge.counter(), meter);
            grant = () -> giveBack(charge, receipt);
        }
        long remaining = meter.remaining();
        long reset = remaining < charge.rule().capacity() ? meter.waitFor(remaining + 1) : 0;
        return new Verdict(
                charge,
                reading.fits() ? Outcome.FITS : Outcome.EXCEEDED,
                reading.waitMicros(),
                remaining,
                reset,
                grant);
    }

    private void giveBack(Charge charge, Receipt receipt) {
        boolean slot = charge.rule().takesSlot();
        synchronized (locks.of(charge.counter())) {
            long now = clock.nowMicros();
            Meter meter = meters.read(charge, now);
            // After a step back of the clock, a receipt's times no longer match the meter's.
            if (meter != null && (slot || now >= receipt.chargedAtMicros())) {
                meters.write(charge.counter(), meter.giveBack(receipt));
            }
        }
        if (slot) {
            slotListeners.forEach(listener -> listener.accept(charge.counter()));
        }
    }
}
