package dev.sluice.redis.failover;

import dev.sluice.core.memory.MemoryStore;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.Decision;
import dev.sluice.core.store.OncePerMinute;
import dev.sluice.core.store.Rule;
import dev.sluice.core.store.Store;
import dev.sluice.redis.CrossShardCharge;
import dev.sluice.redis.RedisStore;
import dev.sluice.redis.UnansweredException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A shared store that always answers: from Redis, from a remembered refusal, or by each rule's outage policy. */
public final class FailoverStore implements Store {
    private static final Logger LOG = LoggerFactory.getLogger(FailoverStore.class);

    private final OncePerMinute missWarning = new OncePerMinute();
    private final RedisStore redis;
    private final MemoryStore local;
    private final RememberedRefusals refusals;
    private final OutagePolicy outage;

    /** All else that it keeps for a key is bounded in proportion to the local store. */
    public FailoverStore(RedisStore redis, MemoryStore local) {
        this.redis = redis;
        this.local = local;
        this.refusals = new RememberedRefusals(local.maxKeys());
        OutageWriteBack writeBack = new OutageWriteBack(redis, local.maxKeys());
        this.outage = new OutagePolicy(local, redis::sharers, writeBack);
        redis.whileConnected(writeBack::flush);
    }

    /** In an outage a key takes twice the memory: its share, and what Redis has yet to be told. */
    public static int defaultMaxKeys() {
        return MemoryStore.defaultMaxKeys() / 2;
    }

    @Override
    public CompletableFuture<Decision> charge(List<Charge> charges) {
        if (charges.get(0).rule().mode() == Rule.Mode.RESET) {
            refusals.forgetAll();
            outage.forget(charges);
        }
        long askedAt = steadyMicros();
        Decision remembered = refusals.recall(charges, askedAt);
        if (remembered != null) {
            return CompletableFuture.completedFuture(remembered);
        }
        if (!redis.spansSlots(charges)) {
            return chargeOneSlot(charges, askedAt);
        }
        return CrossShardCharge.charge(charges, part -> chargeOneSlot(part, askedAt))
                .thenApply(decision -> {
                    if (!decision.admitted()
                            && charges.stream().allMatch(charge -> redis.isAvailable(charge.counter()))) {
                        refusals.remember(charges, decision, askedAt, steadyMicros());
                    }
                    return decision;
                });
    }

    private CompletableFuture<Decision> chargeOneSlot(List<Charge> charges, long askedAt) {
        if (!redis.isAvailable(charges.get(0).counter())) {
            return CompletableFuture.completedFuture(outage.decide(charges, askedAt, false));
        }
        return redis.charge(charges).handle((decision, failure) -> {
            long answeredAt = steadyMicros();
            if (failure != null) {
                if (redis.isAvailable(charges.get(0).counter()) && missWarning.isDue()) {
                    LOG.warn(
                            "Redis is up but did not decide a request ({}), which follows on-store-failure",
                            failure.getMessage());
                }
                return outage.decide(charges, answeredAt, failure instanceof UnansweredException);
            }
            refusals.remember(charges, decision, askedAt, answeredAt);
            outage.learn(decision, answeredAt);
            return decision;
        });
    }

    @Override
    public boolean isAvailable() {
        return redis.isAvailable();
    }

    @Override
    public boolean isAvailable(CounterId counter) {
        return redis.isAvailable(counter);
    }

    @Override
    public void register(CounterId limit) {
        redis.register(limit);
    }

    @Override
    public void onSlotFreed(Consumer<CounterId> listener) {
        redis.onSlotFreed(listener);
        local.onSlotFreed(listener);
    }

    private static long steadyMicros() {
        return System.nanoTime() / 1000;
    }
}
