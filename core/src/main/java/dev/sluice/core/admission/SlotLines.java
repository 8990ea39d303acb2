package dev.sluice.core.admission;

import static java.util.Objects.requireNonNull;

import dev.sluice.core.store.Counter;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;

/** The requests on this node that wait for each counter's slots, in order of arrival. */
final class SlotLines {
    private final Map<Counter, Set<SlotWaiter>> lines = new HashMap<>();

    synchronized boolean hasWaiters(Counter counter) {
        return lines.containsKey(counter);
    }

    /** Returns whether the waiter is first in line. */
    synchronized boolean join(Counter counter, SlotWaiter waiter) {
        Set<SlotWaiter> line = lines.computeIfAbsent(counter, unused -> new LinkedHashSet<>());
        line.add(waiter);
        return line.size() == 1;
    }

    /** Takes the waiter out. Those behind it ask in its place: one for each free slot, and at least one. */
    synchronized void leave(Counter counter, SlotWaiter waiter, long freeSlots) {
        Set<SlotWaiter> line = requireNonNull(lines.get(counter));
        boolean wasFirst = line.iterator().next() == waiter;
        line.remove(waiter);
        if (line.isEmpty()) {
            lines.remove(counter);
        } else if (wasFirst || freeSlots > 0) {
            wake(counter, Math.max(1, freeSlots));
        }
    }

    synchronized void wake(Counter counter, long count) {
        Set<SlotWaiter> line = lines.get(counter);
        if (line != null) {
            line.stream().limit(count).forEach(SlotWaiter::wake);
        }
    }
}
