package dev.sluice.filters.queue;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.core.memory.MemoryStore;
import dev.sluice.core.quota.Rate;
import dev.sluice.core.quota.TokenBucket;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.MicroClock;
import dev.sluice.core.store.Rule;
import dev.sluice.filters.request.Rejection;
import dev.sluice.filters.request.RequestContext;
import dev.sluice.redis.RedisQueue;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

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

    /** Empty for an unknown ticket. Fails with a {@link Rejection} past the rate, or without Redis. */
    Mono<RedisQueue.Status> find(String ticket, ServerWebExchange exchange) {
        CounterId client = CounterId.of(RequestContext.of(exchange).client().key());
        if (!rates.decide(List.of(new Charge(client, LOOK))).admitted() || !waiting.tryAcquire()) {
            exchange.getResponse().getHeaders().set(HttpHeaders.RETRY_AFTER, "1");
            return Mono.error(new Rejection(HttpStatus.TOO_MANY_REQUESTS, "Ask about queued requests less often."));
        }
        CompletableFuture<Optional<RedisQueue.Status>> found = recent.get(redis.ticketKey(ticket), redis::status)
                .whenComplete((status, failure) -> {
                    waiting.release();
                    if (failure == null && status.isEmpty()) {
                        rates.decide(List.of(new Charge(client, MISS)));
                    }
                });
        return Mono.fromFuture(found, true)
                .onErrorMap(failure -> new Rejection(HttpStatus.SERVICE_UNAVAILABLE, "The queue is unavailable."))
                .flatMap(Mono::justOrEmpty);
    }
}
