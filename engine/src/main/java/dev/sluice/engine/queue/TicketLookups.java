package dev.sluice.engine.queue;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.core.memory.MemoryStore;
import dev.sluice.core.quota.Rate;
import dev.sluice.core.quota.TokenBucket;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.MicroClock;
import dev.sluice.core.store.Rule;
import dev.sluice.engine.request.Client;
import dev.sluice.redis.RedisQueue;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/**
 * Asks Redis about tickets, within a rate for each client. A look at an unknown ticket costs more, since callers who
 * poll their own rarely make one.
 */
final class TicketLookups {
    private static final Rule LOOK = Rule.of(new TokenBucket(Rate.parse("500/s"), 1000));
    private static final Rule MISS = LOOK.withMode(Rule.Mode.DEBT).withCost(20);
    private static final int MAX_CLIENTS = 20_000;
    private static final int MAX_WAITING = 1000;

    private final RedisQueue redis;

    private final MemoryStore rates = new MemoryStore(MicroClock.SYSTEM, MAX_CLIENTS);
    private final Semaphore waiting = new Semaphore(MAX_WAITING);

    /** Many looks at one ticket share a call. */
    private final Cache<String, CompletableFuture<Optional<RedisQueue.Status>>> recent = Caffeine.newBuilder()
            .maximumSize(MAX_WAITING)
            .expireAfterWrite(Duration.ofMillis(50))
            .executor(Runnable::run)
            .build();

    TicketLookups(RedisQueue redis) {
        this.redis = redis;
    }

    /** Null if the client is past its rate. The result is empty for an unknown ticket. */
    @Nullable
    CompletableFuture<Optional<RedisQueue.Status>> find(String ticket, Client asker) {
        CounterId client = CounterId.of(asker.key());
        if (!rates.decide(List.of(new Charge(client, LOOK))).admitted() || !waiting.tryAcquire()) {
            return null;
        }
        return recent.get(redis.ticketKey(ticket), redis::status).whenComplete((status, failure) -> {
            waiting.release();
            if (failure == null && status.isEmpty()) {
                rates.decide(List.of(new Charge(client, MISS)));
            }
        });
    }
}
