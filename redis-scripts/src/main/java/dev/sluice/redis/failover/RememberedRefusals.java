package dev.sluice.redis.failover;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.core.quota.Period;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.Decision;
import dev.sluice.core.store.Verdict;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Repeats a refusal to an identical request, so that a flood hardly reaches Redis. */
final class RememberedRefusals {
    /** So that a refund, a reset or a raised limit is soon seen. */
    private static final long MAX_AGE_MICROS = Period.SECOND_MICROS;

    private static final int MIN_ENTRIES = 1000;
    private static final int MAX_ENTRIES = 50_000;

    /**
     * Redis decided somewhere between the two times. Validity counts from the first and waits from the second, so that
     * a refusal is never repeated for too long and never promises too short a wait.
     */
    private record Refusal(Decision decision, long askedAtMicros, long answeredAtMicros, long validMicros) {}

    private final Cache<List<Charge>, Refusal> refusals;

    /** Sized so that they add about a tenth to the memory of that many local keys. */
    RememberedRefusals(int maxLocalKeys) {
        this.refusals = Caffeine.newBuilder()
                .maximumSize(Math.min(MAX_ENTRIES, Math.max(MIN_ENTRIES, maxLocalKeys / 8)))
                .executor(Runnable::run)
                .build();
    }

    @Nullable
    Decision recall(List<Charge> charges, long nowMicros) {
        Refusal refusal = refusals.getIfPresent(charges);
        if (refusal == null) {
            return null;
        }
        long age = nowMicros - refusal.askedAtMicros();
        if (age >= refusal.validMicros()) {
            refusals.invalidate(charges);
            return null;
        }
        List<Verdict> verdicts = new ArrayList<>(charges.size());
        for (Verdict verdict : refusal.decision().verdicts()) {
            verdicts.add(verdict.after(Math.max(0, nowMicros - refusal.answeredAtMicros())));
        }
        return new Decision(verdicts);
    }

    void forgetAll() {
        refusals.invalidateAll();
    }

    /** Remembers a refusal until waiting could succeed. A slot may come free at any moment, so never one of those. */
    void remember(List<Charge> charges, Decision decision, long askedAtMicros, long answeredAtMicros) {
        long valid = 0;
        for (Verdict verdict : decision.verdicts()) {
            if (verdict.refuses()) {
                if (verdict.charge().rule().takesSlot()) {
                    return;
                }
                valid = Math.max(
                        valid, verdict.waitMicros() - verdict.charge().rule().maxWaitMicros());
            }
        }
        if (valid > 0) {
            refusals.put(
                    charges, new Refusal(decision, askedAtMicros, answeredAtMicros, Math.min(valid, MAX_AGE_MICROS)));
        }
    }
}
