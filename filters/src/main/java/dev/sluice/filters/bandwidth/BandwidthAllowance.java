package dev.sluice.filters.bandwidth;

import static java.util.concurrent.TimeUnit.MICROSECONDS;

import dev.sluice.core.quota.RateQuota;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.Rule;
import dev.sluice.core.store.Store;
import dev.sluice.core.store.Verdict;
import io.netty.channel.EventLoop;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * One node's dealings with one bucket of bytes. Transfers wait in line, and the node reserves a grant for each of the
 * first few. A grant goes to whoever is first when it falls due, so a transfer that leaves takes no bytes with it. What
 * nobody needs is kept as spare, which lets small responses skip the store.
 */
final class BandwidthAllowance {
    private static final long MAX_GRANT_MICROS = 50_000;
    /** A second's worth. A reservation cannot be withdrawn once others are timed behind it. */
    private static final int MAX_RESERVATIONS = 20;
    /** A grant may take ahead this fraction of what was last seen unused. */
    private static final int HEADROOM_DIVISOR = 16;

    /** A transfer that needs bytes. */
    interface Waiter {
        Rule rule();

        long wantedBytes();

        EventLoop loop();

        /** Called on the waiter's loop, perhaps just after it has left. */
        void granted(long bytes, Verdict verdict);
    }

    private final Store store;
    private final CounterId counter;
    private final Set<Waiter> waiters = new LinkedHashSet<>(2);
    private int reservations;
    private long spare;
    private long headroom;

    BandwidthAllowance(Store store, CounterId counter) {
        this.store = store;
        this.counter = counter;
    }

    /** Takes up to this many spare bytes. */
    synchronized long take(long wanted) {
        long taken = Math.min(spare, wanted);
        spare -= taken;
        return taken;
    }

    /** What is over one grant is forfeited, which bounds the burst that spare bytes can add. */
    synchronized void giveBack(long bytes, Rule rule) {
        spare = Math.min(maxGrant(rule), spare + bytes);
    }

    synchronized void join(Waiter waiter) {
        waiters.add(waiter);
        reserve();
    }

    synchronized void leave(Waiter waiter) {
        waiters.remove(waiter);
    }

    private void reserve() {
        int needed = Math.min(waiters.size(), MAX_RESERVATIONS);
        if (reservations < needed) {
            List<Waiter> uncovered =
                    waiters.stream().limit(needed).skip(reservations).toList();
            reservations = needed;
            uncovered.forEach(this::reserveFor);
        }
    }

    private void reserveFor(Waiter waiter) {
        Rule rule = waiter.rule();
        EventLoop loop = waiter.loop();
        long bytes = Math.min(maxGrant(rule), Math.max(waiter.wantedBytes(), headroom / HEADROOM_DIVISOR));
        // Only one grant takes ahead, so that a crowd cannot drain the bucket.
        headroom = 0;
        // Outside this lock, since the store takes locks of its own.
        loop.execute(() -> store.charge(List.of(new Charge(counter, rule.withCost(bytes))))
                .thenAccept(decision -> await(decision.verdicts().get(0), bytes, rule, loop)));
    }

    private void await(Verdict verdict, long bytes, Rule rule, EventLoop loop) {
        // Where the store has no room for the key, each grant keeps to the rate on its own.
        long waitMicros = verdict.refuses() ? (long) (bytes / bytesPerMicro(rule)) : verdict.waitMicros();
        if (waitMicros == 0 || !rule.isEnforced()) {
            share(bytes, rule, verdict.withWait(0));
        } else {
            loop.schedule(() -> share(bytes, rule, verdict.withWait(waitMicros)), waitMicros, MICROSECONDS);
        }
    }

    private synchronized void share(long bytes, Rule rule, Verdict verdict) {
        reservations--;
        headroom = verdict.remaining();
        long left = bytes;
        for (Iterator<Waiter> line = waiters.iterator(); left > 0 && line.hasNext(); ) {
            Waiter waiter = line.next();
            line.remove();
            long portion = Math.min(left, waiter.wantedBytes());
            left -= portion;
            waiter.loop().execute(() -> waiter.granted(portion, verdict));
        }
        giveBack(left, rule);
        reserve();
    }

    /** Half the burst at most, so that the other half covers the time between one grant and the next. */
    private static long maxGrant(Rule rule) {
        return Math.max(1, Math.min(rule.capacity() / 2, (long) (MAX_GRANT_MICROS * bytesPerMicro(rule))));
    }

    private static double bytesPerMicro(Rule rule) {
        RateQuota quota = (RateQuota) rule.quota();
        return (double) quota.count() / quota.periodMicros();
    }
}
