package dev.sluice.redis.failover;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.core.memory.MemoryStore;
import dev.sluice.core.quota.Quota;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.Decision;
import dev.sluice.core.store.Grant;
import dev.sluice.core.store.OnStoreFailure;
import dev.sluice.core.store.Rule;
import dev.sluice.core.store.Verdict;
import dev.sluice.core.store.Verdict.Outcome;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.ToIntFunction;

/** Decides while Redis cannot. Its local counters outlive an outage, so a flapping Redis hands out no fresh shares. */
final class OutagePolicy {
    private static final int MIN_USED_UP_KEYS = 1000;
    private static final int MAX_USED_UP_KEYS = 100_000;
    /** A key that recovers sooner than this does so before an outage has even been noticed. */
    private static final long MIN_USED_UP_MICROS = 100_000;

    private final MemoryStore local;
    private final ToIntFunction<CounterId> sharers;
    private final OutageWriteBack writeBack;
    private final Cache<CounterId, Long> usedUpUntilMicros;
    /** So that the keys of a limit do not each keep a copy of its share. */
    private final Cache<Quota, Quota> knownShares =
            Caffeine.newBuilder().maximumSize(1000).executor(Runnable::run).build();

    OutagePolicy(MemoryStore local, ToIntFunction<CounterId> sharers, OutageWriteBack writeBack) {
        this.local = local;
        this.sharers = sharers;
        this.writeBack = writeBack;
        this.usedUpUntilMicros = Caffeine.newBuilder()
                .maximumSize(Math.min(MAX_USED_UP_KEYS, Math.max(MIN_USED_UP_KEYS, local.maxKeys() / 4)))
                .executor(Runnable::run)
                .build();
    }

    /** Notes from one of Redis's decisions which keys have no room for another request. */
    void learn(Decision decision, long nowMicros) {
        for (Verdict verdict : decision.verdicts()) {
            Rule rule = verdict.charge().rule();
            long wait = verdict.isOver() ? verdict.waitMicros() : verdict.resetMicros();
            if (verdict.remaining() < rule.cost() && wait > MIN_USED_UP_MICROS && !rule.takesSlot()) {
                usedUpUntilMicros.put(verdict.charge().counter(), nowMicros + wait);
            } else {
                // A reset on another node, a refund or a raised limit may have made room.
                usedUpUntilMicros.invalidate(verdict.charge().counter());
            }
        }
    }

    /** Applies resets to what this node keeps for outages. */
    void forget(List<Charge> resets) {
        for (Charge reset : resets) {
            usedUpUntilMicros.invalidate(reset.counter());
            writeBack.forget(reset.counter());
        }
        local.decide(resets);
    }

    /** What it admits is charged when Redis returns, unless it was sent there and may have been counted. */
    Decision decide(List<Charge> charges, long nowMicros, boolean mayBeCounted) {
        List<Verdict> verdicts = new ArrayList<>(charges.size());
        List<Integer> countedLocally = new ArrayList<>(charges.size());
        for (Charge charge : charges) {
            Verdict verdict = withoutCounting(charge, nowMicros);
            if (charge.rule().onStoreFailure() == OnStoreFailure.LOCAL && !verdict.isOver()) {
                countedLocally.add(verdicts.size());
            }
            verdicts.add(verdict);
        }
        Decision decision = new Decision(verdicts);
        if (decision.admitted()) {
            List<Charge> shares =
                    countedLocally.stream().map(i -> share(charges.get(i))).toList();
            Iterator<Verdict> counted = local.decide(shares).verdicts().iterator();
            countedLocally.forEach(i -> verdicts.set(i, counted.next()));
        }
        if (decision.admitted()) {
            for (int i = 0; i < charges.size(); i++) {
                verdicts.set(i, owed(charges.get(i), verdicts.get(i), mayBeCounted));
            }
        }
        return decision;
    }

    /** Notes a charge of an admitted request, and returns its verdict with a grant that also withdraws the note. */
    private Verdict owed(Charge charge, Verdict verdict, boolean mayBeCounted) {
        Rule rule = charge.rule();
        if (!rule.takes() || (verdict.isOver() && rule.mode() != Rule.Mode.DEBT)) {
            return verdict;
        }
        // Slots are stated as a total, so they cannot be counted twice.
        Grant noted = mayBeCounted && !rule.takesSlot() ? () -> {} : writeBack.add(charge);
        return verdict.withGrant(() -> {
            noted.giveBack();
            verdict.undo();
        });
    }

    private Verdict withoutCounting(Charge charge, long nowMicros) {
        Rule rule = charge.rule();
        if (rule.onStoreFailure() == OnStoreFailure.DENY) {
            return Verdict.uncounted(charge, Outcome.UNAVAILABLE);
        }
        Long until = usedUpUntilMicros.getIfPresent(charge.counter());
        long wait = until == null ? 0 : until - nowMicros;
        boolean usedUp = rule.onStoreFailure() == OnStoreFailure.LOCAL
                && rule.mode() != Rule.Mode.DEBT
                && wait > rule.maxWaitMicros();
        return usedUp
                ? new Verdict(charge, Outcome.EXCEEDED, wait, 0, wait, null)
                : Verdict.uncounted(charge, Outcome.UNCHECKED);
    }

    /** This node's part of the limit, though never too small for a single request. */
    private Charge share(Charge charge) {
        Rule rule = charge.rule();
        int parts = sharers.applyAsInt(charge.counter());
        long least = rule.mode() == Rule.Mode.DEBT ? 1 : rule.cost();
        Quota share = rule.quota().scaled(whole -> Math.max(Math.min(whole, least), whole / parts));
        return new Charge(charge.counter(), rule.withQuota(knownShares.get(share, first -> first)));
    }
}
