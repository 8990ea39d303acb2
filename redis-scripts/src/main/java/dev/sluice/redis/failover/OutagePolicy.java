package dev.sluice.redis.failover;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.core.memory.MemoryStore;
import dev.sluice.core.quota.Quota;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.Counter;
import dev.sluice.core.store.Decision;
import dev.sluice.core.store.OnStoreFailure;
import dev.sluice.core.store.Rule;
import dev.sluice.core.store.Verdict;
import dev.sluice.core.store.Verdict.Outcome;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.IntSupplier;

/** Decides while Redis cannot. Its local counters outlive an outage, so a flapping Redis hands out no fresh shares. */
final class OutagePolicy {
    private static final int MAX_USED_UP_KEYS = 100_000;
    /** A key that recovers sooner than this does so before an outage has even been noticed. */
    private static final long MIN_USED_UP_MICROS = 100_000;

    private final MemoryStore local;
    private final IntSupplier nodes;
    private final Cache<Counter, Long> usedUpUntilMicros = Caffeine.newBuilder()
            .maximumSize(MAX_USED_UP_KEYS)
            .executor(Runnable::run)
            .build();

    OutagePolicy(MemoryStore local, IntSupplier nodes) {
        this.local = local;
        this.nodes = nodes;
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
        resets.forEach(reset -> usedUpUntilMicros.invalidate(reset.counter()));
        local.decide(resets);
    }

    Decision decide(List<Charge> charges, long nowMicros) {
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
        return decision;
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
        int sharers = nodes.getAsInt();
        long least = rule.mode() == Rule.Mode.DEBT ? 1 : rule.cost();
        Quota share = rule.quota().scaled(whole -> Math.max(Math.min(whole, least), whole / sharers));
        return new Charge(charge.counter(), rule.withQuota(share));
    }
}
