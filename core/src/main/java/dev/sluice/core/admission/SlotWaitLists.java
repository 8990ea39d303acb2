package dev.sluice.core.admission;

import static java.util.Objects.requireNonNull;

import dev.sluice.core.store.CounterId;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;

/** The requests on this node that wait for each counter's slots, in order of arrival. */
final class SlotWaitLists {
    private final Map<CounterId, Set<SlotWaiter>> waitLists = new HashMap<>();

    synchronized boolean hasWaiters(CounterId counter) {
        return waitLists.containsKey(counter);
    }

    /** Returns whether the waiter is first in line. */
    synchronized boolean join(CounterId counter, SlotWaiter waiter) {
        Set<SlotWaiter> waiters = waitLists.computeIfAbsent(counter, unused -> new LinkedHashSet<>());
        waiters.add(waiter);
        return waiters.size() == 1;
    }

    /** Takes the waiter out. Those behind it ask in its place: one for each free slot, and at least one. */
    synchronized void leave(CounterId counter, SlotWaiter waiter, long freeSlots) {
        Set<SlotWaiter> waiters = requireNonNull(waitLists.get(counter));
        boolean wasFirst = waiters.iterator().next() == waiter;
        waiters.remove(waiter);
        if (waiters.isEmpty()) {
            waitLists.remove(counter);
        } else if (wasFirst || freeSlots > 0) {
            wake(counter, Math.max(1, freeSlots));
        }
    }

    synchronized void wake(CounterId counter, long count) {
        Set<SlotWaiter> waiters = waitLists.get(counter);
        if (waiters != null) {
            waiters.stream().limit(count).forEach(SlotWaiter::wake);
        }
    }
}
