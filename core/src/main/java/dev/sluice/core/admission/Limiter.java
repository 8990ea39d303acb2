package dev.sluice.core.admission;

import dev.sluice.core.quota.Rate;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.Rule;
import dev.sluice.core.store.Store;
import java.util.List;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.IntFunction;

/** Admits requests against a store, holding those that may wait. No thread is held and nothing polls. */
public final class Limiter {
    private final Store store;
    private final SlotWaitLists waitLists = new SlotWaitLists();

    public Limiter(Store store) {
        this.store = store;
        store.onSlotFreed(counter -> waitLists.wake(counter, 1));
    }

    /**
     * Prepares one request's admission.
     *
     * @param rooms where the request would wait for each charge, by the charge's position
     * @param loop a single thread, which runs the admission's timers and its callback
     */
    public Admission admission(List<Charge> charges, IntFunction<WaitingRoom> rooms, ScheduledExecutorService loop) {
        return new Admission(new PendingCharges(store, charges, rooms, loop), waitLists, loop);
    }

    /** Takes more units under a charge that was granted before, as debt if they do not fit. */
    public void chargeDebt(Charge granted, long units) {
        Rule debt = granted.rule().withMode(Rule.Mode.DEBT).withCost(Math.min(units, Rate.MAX_COUNT));
        store.charge(List.of(new Charge(granted.counter(), debt)));
    }
}
