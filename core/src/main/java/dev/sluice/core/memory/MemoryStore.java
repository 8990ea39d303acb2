package dev.sluice.core.memory;

import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.Decision;
import dev.sluice.core.store.Grant;
import dev.sluice.core.store.MicroClock;
import dev.sluice.core.store.OncePerMinute;
import dev.sluice.core.store.RefundReceipt;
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
    private final LimitStates states;
    private final CounterLocks locks = new CounterLocks();

    private final List<Consumer<CounterId>> slotListeners = new CopyOnWriteArrayList<>();

    /** The most keys are those of one limit. All limits together may hold a quarter more. */
    public MemoryStore(MicroClock clock, int maxKeys) {
        this.maxKeys = maxKeys;
        this.clock = clock;
        this.states = new LimitStates(maxKeys, clock, locks);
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
    public void onSlotFreed(Consumer<CounterId> listener) {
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
            if (!states.makeRoomFor(charge.counter()) && !rule.takesSlot() && rule.mode() != Rule.Mode.RESET) {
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
    private static CounterId overflowOf(CounterId counter) {
        return new CounterId(-1, 0, counter.limit(), counter.limit());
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

    private record Reading(Charge charge, LimitState state, long waitMicros, boolean fits) {}

    private Reading read(Charge charge, long now) {
        Rule rule = charge.rule();
        if (rule.mode() == Rule.Mode.RESET) {
            states.remove(charge.counter());
        }
        LimitState stored = states.read(charge, now);
        LimitState state = stored == null ? firstMeter(charge, now) : stored;
        long wait = rule.mode() == Rule.Mode.DEBT ? 0 : state.waitFor(rule.cost());
        // A slot cannot be reserved, because nobody knows when it will come free.
        return new Reading(charge, state, wait, wait <= (rule.takesSlot() ? 0 : rule.maxWaitMicros()));
    }

    /** A new key may have been counted in the overflow until now, so it starts from there. */
    private LimitState firstMeter(Charge charge, long now) {
        LimitState overflow = states.peek(overflowOf(charge.counter()));
        return overflow == null || LimitStates.hasExpired(overflow, now)
                ? LimitState.fresh(now, charge.rule())
                : overflow.at(now, charge.rule());
    }

    private Verdict settle(Charge asked, Reading reading, boolean admitted) {
        Charge charge = reading.charge();
        LimitState state = reading.state();
        Grant grant = null;
        if (admitted && reading.fits() && charge.rule().takes()) {
            RefundReceipt receipt =
                    new RefundReceipt(state.now(), reading.waitMicros(), state.mark(reading.waitMicros()));
            state = state.take(reading.waitMicros());
            states.write(charge.counter(), state);
            grant = () -> giveBack(charge, receipt);
        }
        long remaining = state.remaining();
        long reset = remaining < charge.rule().capacity() ? state.waitFor(remaining + 1) : 0;
        return new Verdict(
                asked, reading.fits() ? Outcome.FITS : Outcome.EXCEEDED, reading.waitMicros(), remaining, reset, grant);
    }

    private void giveBack(Charge charge, RefundReceipt receipt) {
        states.giveBack(charge, receipt);
        if (charge.rule().takesSlot()) {
            slotListeners.forEach(listener -> listener.accept(charge.counter()));
        }
    }
}
