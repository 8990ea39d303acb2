package dev.sluice.core.admission;

import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.sluice.core.admission.PendingCharges.Entry;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.Verdict;
import dev.sluice.core.store.Verdict.Outcome;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Takes one request's slots, all or none, standing in line for the one that is full. It asks again when the store
 * reports a freed slot, or when a lease could have run out, which nobody reports.
 */
final class SlotWaiter {
    private final PendingCharges charges;
    private final List<Entry> slots;
    private final SlotWaitLists waitLists;
    private final ScheduledExecutorService loop;
    private final Runnable done;
    private final long arrivedNanos = System.nanoTime();
    private final AtomicBoolean wakePending = new AtomicBoolean();

    private @Nullable Entry awaited;
    private @Nullable Future<?> deadline;
    private @Nullable Future<?> leaseTimer;
    private boolean asking;
    private boolean askAgain;
    private boolean stopped;

    SlotWaiter(
            PendingCharges charges,
            List<Entry> slots,
            SlotWaitLists waitLists,
            ScheduledExecutorService loop,
            Runnable done) {
        this.charges = charges;
        this.slots = slots;
        this.waitLists = waitLists;
        this.loop = loop;
        this.done = done;
    }

    void start() {
        for (Entry slot : slots) {
            if (slot.rule().mayWait() && waitLists.hasWaiters(counter(slot))) {
                slot.verdict = Verdict.uncounted(slot.asked, Outcome.EXCEEDED);
                joinWaitList(slot);
                return;
            }
        }
        ask();
    }

    /** Safe on any thread. */
    void wake() {
        if (wakePending.compareAndSet(false, true)) {
            loop.execute(() -> {
                wakePending.set(false);
                ask();
            });
        }
    }

    void cancel() {
        stopped = true;
        leaveWaitList();
    }

    private void ask() {
        askAgain = asking;
        if (!asking && !stopped) {
            asking = true;
            charges.charge(slots, this::answered);
        }
    }

    private void answered() {
        asking = false;
        List<Entry> full = slots.stream().filter(slot -> slot.verdict.refuses()).toList();
        if (stopped || full.isEmpty() || !full.stream().allMatch(SlotWaiter::isWorthWaitingFor)) {
            finish();
        } else if (awaited == null || !full.contains(awaited)) {
            joinWaitList(full.get(0));
        } else if (askAgain) {
            ask();
        } else {
            cancel(leaseTimer);
            leaseTimer = loop.schedule(this::ask, awaited.verdict.waitMicros(), MICROSECONDS);
        }
    }

    private static boolean isWorthWaitingFor(Entry slot) {
        return slot.rule().mayWait() && slot.verdict.outcome() == Outcome.EXCEEDED;
    }

    private void joinWaitList(Entry slot) {
        leaveWaitList();
        if (!slot.tryEnterRoom()) {
            finish();
            return;
        }
        awaited = slot;
        deadline = loop.schedule(this::giveUp, slot.rule().maxWaitMicros() - waitedMicros(), MICROSECONDS);
        if (waitLists.join(counter(slot), this)) {
            // A slot may have come free between the refusal and now.
            ask();
        }
    }

    private long waitedMicros() {
        return NANOSECONDS.toMicros(System.nanoTime() - arrivedNanos);
    }

    private void giveUp() {
        stopped = true;
        if (!asking) {
            finish();
        }
    }

    private void finish() {
        if (awaited != null && !awaited.verdict.isOver()) {
            awaited.verdict = awaited.verdict.withWait(waitedMicros());
        }
        cancel();
        done.run();
    }

    private void leaveWaitList() {
        cancel(deadline);
        cancel(leaseTimer);
        if (awaited != null) {
            awaited.leaveRoom();
            waitLists.leave(counter(awaited), this, awaited.verdict.remaining());
            awaited = null;
        }
    }

    private static void cancel(@Nullable Future<?> timer) {
        if (timer != null) {
            timer.cancel(false);
        }
    }

    private static CounterId counter(Entry slot) {
        return slot.asked.counter();
    }
}
