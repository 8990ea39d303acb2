package dev.sluice.core.memory;

import dev.sluice.core.quota.SlidingWindow;
import dev.sluice.core.store.RefundReceipt;
import dev.sluice.core.store.Rule;
import java.util.Arrays;

/**
 * A log of non-empty slices, oldest first. Each keeps a count and the time of its last grant, and leaves one period
 * after that time. So a unit never leaves early, and no span of one period holds more than the count.
 */
final class SlidingWindowState implements LimitState {
    private static final int SLICE_BYTES = 2 * Long.BYTES;
    private static final int SLICES_IN_KEY_BYTES = 4;

    private final Rule rule;
    private final long now;
    private final long total;
    /** Pairs of last grant time and count. */
    private final long[] log;

    SlidingWindowState(Rule rule, long now, long total, long[] log) {
        this.rule = rule;
        this.now = now;
        this.total = total;
        this.log = log;
    }

    @Override
    public Rule rule() {
        return rule;
    }

    @Override
    public long now() {
        return now;
    }

    @Override
    public LimitState at(long time, Rule newRule) {
        if (time < now) {
            long[] shifted = log.clone();
            for (int i = 0; i < shifted.length; i += 2) {
                shifted[i] -= now - time;
            }
            return new SlidingWindowState(newRule, time, total, shifted);
        }
        int first = 0;
        long left = total;
        while (first < log.length && log[first] + window().periodMicros() <= time) {
            left -= log[first + 1];
            first += 2;
        }
        return new SlidingWindowState(
                newRule, time, left, first == 0 ? log : Arrays.copyOfRange(log, first, log.length));
    }

    @Override
    public long waitFor(long units) {
        // No grant comes before the newest one, which keeps waiters in order.
        long grantAt = Math.max(now, newest());
        long excess = total + units - window().count();
        for (int i = 0; excess > 0 && i < log.length; i += 2) {
            excess -= log[i + 1];
            grantAt = Math.max(grantAt, log[i] + window().periodMicros());
        }
        return grantAt - now;
    }

    @Override
    public long remaining() {
        return newest() > now ? 0 : Math.max(0, window().count() - total);
    }

    @Override
    public LimitState take(long waitMicros) {
        long grantAt = grantAt(waitMicros);
        boolean sameSlice = log.length > 0 && slice(newest()) == slice(grantAt);
        long[] longer = Arrays.copyOf(log, sameSlice ? log.length : log.length + 2);
        longer[longer.length - 2] = grantAt;
        longer[longer.length - 1] += rule.cost();
        return new SlidingWindowState(rule, now, total + rule.cost(), longer);
    }

    @Override
    public double mark(long waitMicros) {
        return (double) slice(grantAt(waitMicros));
    }

    @Override
    public LimitState giveBack(RefundReceipt receipt) {
        long[] kept = new long[log.length];
        int length = 0;
        long owed = rule.cost();
        for (int i = 0; i < log.length; i += 2) {
            long units = slice(log[i]) == (long) receipt.mark() ? Math.min(owed, log[i + 1]) : 0;
            owed -= units;
            if (log[i + 1] > units) {
                kept[length++] = log[i];
                kept[length++] = log[i + 1] - units;
            }
        }
        return new SlidingWindowState(rule, now, total - (rule.cost() - owed), Arrays.copyOf(kept, length));
    }

    @Override
    public long expiresAt() {
        return log.length == 0 ? now : newest() + window().periodMicros();
    }

    @Override
    public void forEachUse(Use receiver) {
        for (int i = 0; i < log.length; i += 2) {
            receiver.accept(log[i], (double) log[i + 1]);
        }
    }

    @Override
    public int bytes() {
        return KeyBudget.KEY_BYTES + Math.max(0, log.length / 2 - SLICES_IN_KEY_BYTES) * SLICE_BYTES;
    }

    /** Joins the two slices that are closest in time. The earlier one's units then leave with the later one's. */
    @Override
    public LimitState compacted() {
        if (log.length / 2 <= SLICES_IN_KEY_BYTES) {
            return this;
        }
        int earlier = 0;
        for (int i = 2; i + 2 < log.length; i += 2) {
            if (log[i + 2] - log[i] < log[earlier + 2] - log[earlier]) {
                earlier = i;
            }
        }
        long[] shorter = Arrays.copyOf(log, log.length - 2);
        System.arraycopy(log, earlier + 2, shorter, earlier, shorter.length - earlier);
        shorter[earlier + 1] += log[earlier + 1];
        return new SlidingWindowState(rule, now, total, shorter);
    }

    private long grantAt(long waitMicros) {
        return Math.max(now + waitMicros, newest());
    }

    private long newest() {
        return log.length == 0 ? now : log[log.length - 2];
    }

    private long slice(long time) {
        return time / window().sliceMicros();
    }

    private SlidingWindow window() {
        return (SlidingWindow) rule.quota();
    }
}
