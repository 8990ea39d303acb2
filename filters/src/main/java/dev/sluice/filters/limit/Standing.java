package dev.sluice.filters.limit;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.sluice.core.quota.Period;
import dev.sluice.core.store.Verdict;
import dev.sluice.core.store.Verdict.Outcome;
import dev.sluice.filters.reply.Refusal;
import dev.sluice.filters.request.RequestLogEntry;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Where one request stands with one limit. */
record Standing(Limit.Demand demand, Verdict verdict, long askedNanos) {
    /** A refusal, then the longest wait, then the fewest remaining. */
    static final Comparator<Standing> TIGHTEST_FIRST = (one, other) -> {
        int order = Boolean.compare(other.verdict.refuses(), one.verdict.refuses());
        order = order != 0 ? order : Long.compare(other.waitMicros(), one.waitMicros());
        return order != 0 ? order : Long.compare(one.verdict.remaining(), other.verdict.remaining());
    };

    static List<Standing> violated(List<Standing> standings) {
        List<Standing> violated = new ArrayList<>(0);
        for (Standing standing : standings) {
            if (standing.verdict.refuses()) {
                violated.add(standing);
            }
        }
        return violated;
    }

    /** Nobody knows when a slot will come free or a store return, so those count as one second. */
    long waitMicros() {
        if (verdict.outcome() == Outcome.NEVER) {
            return Long.MAX_VALUE;
        }
        boolean unknown = verdict.outcome() == Outcome.UNAVAILABLE
                || (verdict.isOver() && verdict.charge().rule().takesSlot());
        return unknown ? Period.SECOND_MICROS : verdict.waitMicros();
    }

    boolean isOverQuota() {
        return verdict.outcome() == Outcome.EXCEEDED || verdict.outcome() == Outcome.NEVER;
    }

    boolean isReported() {
        return demand.limit().responseOptions().setsHeaders()
                && verdict.charge().rule().isEnforced()
                && verdict.outcome() != Outcome.UNCHECKED
                && verdict.outcome() != Outcome.UNAVAILABLE;
    }

    /** Seconds from now until more quota returns. */
    long resetSeconds(long nowNanos) {
        if (verdict.charge().rule().takesSlot()) {
            return verdict.remaining() == 0 ? 1 : 0;
        }
        long passed = verdict.refuses() ? 0 : NANOSECONDS.toMicros(nowNanos - askedNanos);
        return Refusal.seconds(Math.max(verdict.resetMicros() == 0 ? 0 : 1, verdict.resetMicros() - passed));
    }

    Standing with(Verdict other) {
        return new Standing(demand, other, askedNanos);
    }

    /** In a request that was refused, a limit that had room has decided nothing. */
    void report(RequestLogEntry logEntry, boolean admitted) {
        logEntry.noteKey(demand.limit().key().names(), demand.key().counter());
        if (!admitted && !verdict.isOver()) {
            return;
        }
        logEntry.noteLimit(demand.limit().name(), verdict);
        demand.limit().watcher().decided(demand.key(), LimitListener.Result.of(verdict), verdict.waitMicros());
    }
}
