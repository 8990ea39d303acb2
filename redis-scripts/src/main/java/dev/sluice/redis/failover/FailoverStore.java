package dev.sluice.redis.failover;

import dev.sluice.core.memory.MemoryStore;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.Counter;
import dev.sluice.core.store.Decision;
import dev.sluice.core.store.Rule;
import dev.sluice.core.store.Store;
import dev.sluice.redis.RedisStore;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** A shared store that always answers: from Redis, from a remembered refusal, or by each rule's outage policy. */
public final class FailoverStore implements Store {
    private final RedisStore redis;
    private final MemoryStore local;
    private final RememberedRefusals refusals = new RememberedRefusals();
    private final OutagePolicy outage;

    public FailoverStore(RedisStore redis, MemoryStore local) {
        this.redis = redis;
        this.local = local;
        this.outage = new OutagePolicy(local, redis::nodes);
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
        if (!redis.isAvailable()) {
            return CompletableFuture.completedFuture(outage.decide(charges, askedAt));
        }
        return redis.charge(charges).handle((decision, failure) -> {
            long answeredAt = steadyMicros();
            if (failure != null) {
                return outage.decide(charges, answeredAt);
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
    public void onSlotFreed(Consumer<Counter> listener) {
        redis.onSlotFreed(listener);
        local.onSlotFreed(listener);
    }

    private static long steadyMicros() {
        return System.nanoTime() / 1000;
    }
}
