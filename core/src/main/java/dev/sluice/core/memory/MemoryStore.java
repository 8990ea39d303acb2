package dev.sluice.core.memory;

import dev.sluice.core.store.Charge;
import dev.sluice.core.store.Counter;
import dev.sluice.core.store.Decision;
import dev.sluice.core.store.Grant;
import dev.sluice.core.store.MicroClock;
import dev.sluice.core.store.OncePerMinute;
import dev.sluice.core.store.Receipt;
import dev.sluice.core.store.Rule;
import dev.sluice.core.store.Store;
import dev.sluice.core.store.Verdict;
import dev.sluice.core.store.Verdict.Outcome;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

/**
 * Keeps counters in this process. When a limit has no room for more keys, its new keys share one overflow counter: they
 * get no more than the limit together, and no other limit or known key is affected.
 */
public final class MemoryStore implements Store {
    private static final System.Logger LOG = System.getLogger(MemoryStore.class.getName());
    private static final long MOST_KEYS_BY_DEFAULT = 1_100_000;
    /** What a process needs of its heap for itself. */
    private static final long RESERVED_BYTES = 128L << 20;

    private final int maxKeys;
    private final OncePerMinute overflowWarning = new OncePerMinute();
    private final MicroClock clock;
    private final Meters meters;
    private final CounterLocks locks = new CounterLocks();

    private final List<Consumer<Counter>> slotListeners = new CopyOnWriteArrayList<>();

    /** The most keys are those of one limit. All limits together may hold a quarter more. */
    public MemoryStore(MicroClock clock, int maxKeys) {
        this.maxKeys = maxKeys;
        this.clock = clock;
        this.meters = new Meters(maxKeys, clock, locks);
    }

    /** As many keys as fit into an eighth of this JVM's heap, or up to a quarter of a large one. */
    public static int defaultMaxKeys() {
        long heap = Runtime.getRuntime().maxMemory();
        return (int) Math.min(MOST_KEYS_BY_DEFAULT, KeyBudget.keysIn(Math.max(heap / 8, (heap - RESERVED_BYTES) / 4)));
    }

    public int maxKeys() {
        return maxKeys;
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
        List<Charge> placed = place(charges);
        return locks.holding(placed, () -> decideLocked(charges, placed));
    }

    /** The charges on the counters that will hold them. Slots never overflow: a key holds one only for a request. */
    private List<Charge> place(List<Charge> charges) {
        List<Charge> overflowing = null;
        for (int i = 0; i < charges.size(); i++) {
            Charge charge = charges.get(i);
            Rule rule = charge.rule();
            if (!meters.makeRoomFor(charge.counter()) && !rule.takesSlot() && rule.mode() != Rule.Mode.RESET) {
                overflowing = overflowing == null ? new ArrayList<>(charges) : overflowing;
                overflowing.set(i, new Charge(overflowOf(charge.counter()), rule));
                warnOfOverflow();
            }
        }
        return overflowing == null ? charges : overflowing;
    }

    private void warnOfOverflow() {
        if (overflowWarning.isDue()) {
            LOG.log(
                    Level.WARNING,
                    "A limit has no room in memory for more keys (max-local-keys is " + maxKeys
                            + "), so its new keys share one counter");
        }
    }

    /** No key's counter has a negative tag. */
    private static Counter overflowOf(Counter counter) {
        return new Counter(-1, 0, counter.limit(), counter.limit());
    }

    private Decision decideLocked(List<Charge> charges, List<Charge> placed) {
        long now = clock.nowMicros();
        List<Reading> readings = new ArrayList<>(charges.size());
        boolean admitted = true;
        for (Charge charge : placed) {
            Reading reading = read(charge, now);
            admitted &= reading.fits() || !charge.rule().isEnforced();
            readings.add(reading);
        }
        List<Verdict> verdicts = new ArrayList<>(charges.size());
        for (int i = 0; i < charges.size(); i++) {
            verdicts.add(settle(charges.get(i), readings.get(i), admitted));
        }
        return new Decision(verdicts);
    }

    private record Reading(Charge charge, Meter meter, long waitMicros, boolean fits) {}

    private Reading read(Charge charge, long now) {
        Rule rule = charge.rule();
        if (rule.mode() == Rule.Mode.RESET) {
            meters.remove(charge.counter());
        }
        Meter stored = meters.read(charge, now);
        Meter meter = stored == null ? firstMeter(charge, now) : stored;
        long wait = rule.mode() == Rule.Mode.DEBT ? 0 : meter.waitFor(rule.cost());
        // A slot cannot be reserved, because nobody knows when it will come free.
        return new Reading(charge, meter, wait, wait <= (rule.takesSlot() ? 0 : rule.maxWaitMicros()));
    }

    /** A new key may have been counted in the overflow until now, so it starts from there. */
    private Meter firstMeter(Charge charge, long now) {
        Meter overflow = meters.peek(overflowOf(charge.counter()));
        return overflow == null || Meters.hasExpired(overflow, now)
                ? Meter.fresh(now, charge.rule())
                : overflow.at(now, charge.rule());
    }

    private Verdict settle(Charge asked, Reading reading, boolean admitted) {
        Charge charge = reading.charge();
        Meter meter = reading.meter();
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
                asked, reading.fits() ? Outcome.FITS : Outcome.EXCEEDED, reading.waitMicros(), remaining, reset, grant);
    }

    private void giveBack(Charge charge, Receipt receipt) {
        meters.giveBack(charge, receipt);
        if (charge.rule().takesSlot()) {
            slotListeners.forEach(listener -> listener.accept(charge.counter()));
        }
    }
}
