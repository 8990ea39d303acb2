package dev.sluice.engine.limit;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.sluice.core.quota.Period;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.Rule;
import dev.sluice.core.store.Verdict;
import dev.sluice.core.store.Verdict.Outcome;
import dev.sluice.engine.key.Key;
import dev.sluice.engine.reply.Refusal;
import java.util.Comparator;
import org.jspecify.annotations.Nullable;

/** One limit applied to one request: the charge that it asks for and, once the store has answered, the verdict. */
public final class LimitCheck {
    /** A refusal, then the longest wait, then the fewest remaining. */
    public static final Comparator<LimitCheck> TIGHTEST_FIRST = (one, other) -> {
        int order = Boolean.compare(other.verdict().refuses(), one.verdict().refuses());
        order = order != 0 ? order : Long.compare(other.waitMicros(), one.waitMicros());
        return order != 0
                ? order
                : Long.compare(one.verdict().remaining(), other.verdict().remaining());
    };

    private final Limit limit;
    private final Key key;
    private final Charge charge;
    private @Nullable Verdict verdict;
    private long askedNanos;

    LimitCheck(Limit limit, Key key, Rule rule) {
        this.limit = limit;
        this.key = key;
        this.charge = new Charge(key.counter().under(limit.identity()), rule);
    }

    public Limit limit() {
        return limit;
    }

    public Key key() {
        return key;
    }

    public Charge charge() {
        return charge;
    }

    public CounterId counter() {
        return charge.counter();
    }

    public Rule rule() {
        return charge.rule();
    }

    public Verdict verdict() {
        return requireNonNull(verdict);
    }

    public LimitCheck withMaxWait(long micros) {
        return new LimitCheck(limit, key, rule().withMaxWait(micros));
    }

    /** The verdict's times count from when the store was asked. */
    public void setVerdict(Verdict answer, long whenAskedNanos) {
        verdict = answer;
        askedNanos = whenAskedNanos;
    }

    /** After a refund or a further charge. */
    public void updateVerdict(Verdict changed) {
        verdict = changed;
    }

    public boolean isOverQuota() {
        return verdict().outcome() == Outcome.EXCEEDED || verdict().outcome() == Outcome.NEVER;
    }

    /** Nobody knows when a slot will come free or a store return, so those count as one second. */
    public long waitMicros() {
        if (verdict().outcome() == Outcome.NEVER) {
            return Long.MAX_VALUE;
        }
        boolean unknown =
                verdict().outcome() == Outcome.UNAVAILABLE || (verdict().isOver() && rule().takesSlot());
        return unknown ? Period.SECOND_MICROS : verdict().waitMicros();
    }

    /** Seconds from now until more quota returns. */
    public long resetSeconds(long nowNanos) {
        Verdict now = verdict();
        if (rule().takesSlot()) {
            return now.remaining() == 0 ? 1 : 0;
        }
        long passed = now.refuses() ? 0 : NANOSECONDS.toMicros(nowNanos - askedNanos);
        return Refusal.seconds(Math.max(now.resetMicros() == 0 ? 0 : 1, now.resetMicros() - passed));
    }
}
