package dev.sluice.core.admission;

import static java.util.concurrent.TimeUnit.MICROSECONDS;

import dev.sluice.core.admission.PendingCharges.Entry;
import dev.sluice.core.store.Decision;
import dev.sluice.core.store.Rule;
import dev.sluice.core.store.Verdict;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One request's way through its limits. Use it on its loop only.
 *
 * <p>When no limit may wait, rates and slots are charged in one call. Otherwise the rates come first, and the slots
 * after the wait, so that a waiting request holds none.
 */
public final class Admission {
    private final PendingCharges charges;
    private final SlotWaitLists waitLists;
    private final ScheduledExecutorService loop;
    private Consumer<Decision> callback = decision -> {};
    private @Nullable Future<?> timer;
    private @Nullable SlotWaiter slotWaiter;
    private boolean cancelled;

    Admission(PendingCharges charges, SlotWaitLists waitLists, ScheduledExecutorService loop) {
        this.charges = charges;
        this.waitLists = waitLists;
        this.loop = loop;
    }

    /** Calls back once, when the request may leave or has been refused, unless it is cancelled first. */
    public void start(Consumer<Decision> whenDecided) {
        callback = whenDecided;
        if (charges.isRefused()) {
            finish();
        } else if (charges.select(Rule::mayWait).isEmpty()) {
            charges.charge(charges.select(rule -> true), this::finish);
        } else {
            chargeRates(charges.select(rule -> !rule.takesSlot()));
        }
    }

    /** The request will not be served: stops its wait and gives back all that it took. */
    public void cancel() {
        cancelled = true;
        if (timer != null) {
            timer.cancel(false);
        }
        if (slotWaiter != null) {
            slotWaiter.cancel();
        }
        finish();
    }

    /** The verdicts as they stand. */
    public Decision decision() {
        return charges.decision();
    }

    /** The request has been served: frees its slots. */
    public void release() {
        charges.undo(Rule::takesSlot);
    }

    private void chargeRates(List<Entry> rates) {
        // Places are taken before asking, because a reservation cannot always be given back.
        rates.forEach(Entry::tryEnterRoom);
        charges.charge(rates, () -> {
            if (cancelled) {
                finish();
            } else if (!charges.isRefused()) {
                waitForRates(rates);
            } else if (rates.stream().allMatch(entry -> !entry.verdict.refuses() || findsPlaceNow(entry))) {
                chargeRates(rates);
            } else {
                finish();
            }
        });
    }

    /** The room may have been full only of requests that turned out not to need it. */
    private static boolean findsPlaceNow(Entry entry) {
        return entry.verdict.outcome() == Verdict.Outcome.EXCEEDED
                && entry.verdict.waitMicros() <= entry.rule().maxWaitMicros()
                && !entry.isInRoom()
                && entry.tryEnterRoom();
    }

    private void waitForRates(List<Entry> rates) {
        for (Entry entry : rates) {
            if (entry.verdict.waitMicros() == 0) {
                entry.leaveRoom();
            }
        }
        long wait = charges.decision().waitMicros();
        if (wait == 0) {
            takeSlots();
            return;
        }
        timer = loop.schedule(this::takeSlots, wait, MICROSECONDS);
    }

    private void takeSlots() {
        charges.leaveRooms();
        List<Entry> slots = charges.select(Rule::takesSlot);
        if (slots.isEmpty()) {
            finish();
        } else {
            slotWaiter = new SlotWaiter(charges, slots, waitLists, loop, this::finish);
            slotWaiter.start();
        }
    }

    private void finish() {
        charges.leaveRooms();
        if (cancelled || charges.isRefused()) {
            charges.undo(rule -> true);
        }
        if (!cancelled) {
            callback.accept(charges.decision());
        }
    }
}
