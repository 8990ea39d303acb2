package dev.sluice.filters.queue;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.OnStoreFailure;
import dev.sluice.filters.key.KeyPart;
import dev.sluice.filters.limit.LimitEnforcer;
import dev.sluice.filters.limit.Limit.Demand;
import dev.sluice.filters.limit.Queueing;
import dev.sluice.filters.reply.ProblemDetails;
import dev.sluice.filters.reply.Refusal;
import dev.sluice.filters.reply.ReplyWriter;
import dev.sluice.filters.reply.Reply;
import dev.sluice.filters.request.MemoryBudget;
import dev.sluice.filters.request.RequestContext;
import dev.sluice.redis.RedisQueue;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.http.HttpStatus;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Accepts requests into a queue. */
final class Enqueuer implements Queueing {
    private static final long TRUSTED_NANOS = SECONDS.toNanos(1);

    /** A body is copied as Base64, encrypted and sent. */
    private static final int COPIES_TO_STORE = 4;

    private static final int HEADER_BYTES = 8 * 1024;
    private static final Refusal UNAVAILABLE =
            unavailable("The queue is unavailable, so the request may not have been stored.");
    private static final Refusal NO_MEMORY = unavailable("This node has no room for the request at present.");
    private static final Refusal KEY_REUSED = new Refusal(
            ProblemDetails.of(
                    HttpStatus.UNPROCESSABLE_CONTENT,
                    "This Idempotency-Key has been used for a request with another host, query or body."),
            OptionalLong.empty());

    private final RedisQueue redis;
    private final QueueCipher cipher;
    private final IdempotentTickets tickets;
    private final ReplyWriter replier;
    private final int maxBodyBytes;
    private final Runnable onNewQueue;
    private final EnqueueMonitor monitor;

    /** When each queue was last seen with entries. While that is recent a request joins it without asking first. */
    private final Cache<CounterId, Long> backlogSeenNanos = Caffeine.newBuilder()
            .maximumSize(20_000)
            .expireAfterWrite(Duration.ofMinutes(10))
            .executor(Runnable::run)
            .build();

    private final PerRouteCache<EnqueueLimits> doors = new PerRouteCache<>();

    Enqueuer(
            RedisQueue redis,
            QueueCipher cipher,
            ReplyWriter replier,
            int maxBodyBytes,
            Runnable onNewQueue,
            EnqueueMonitor monitor) {
        this.redis = redis;
        this.cipher = cipher;
        this.tickets = new IdempotentTickets(cipher);
        this.replier = replier;
        this.maxBodyBytes = maxBodyBytes;
        this.onNewQueue = onNewQueue;
        this.monitor = monitor;
    }

    /** Where Redis cannot say, another node may have a backlog, which the request must not overtake. */
    @Override
    public Mono<Backlog> backlog(ServerWebExchange exchange, Demand demand) {
        Charge charge = demand.claim().charge();
        Long seen = backlogSeenNanos.getIfPresent(charge.counter());
        if (seen != null && System.nanoTime() - seen < TRUSTED_NANOS) {
            return Mono.just(Backlog.WAITING);
        }
        Optional<String> ticketKey = tickets.ticket(exchange, demand).map(redis::ticketKey);
        return Mono.fromFuture(redis.backlog(redis.queueKey(charge.counter()), ticketKey), true)
                .map(backlog -> {
                    noteBacklog(charge.counter(), backlog.length());
                    return backlog.length() > 0 || backlog.ticketIsKnown() ? Backlog.WAITING : Backlog.NONE;
                })
                .onErrorResume(failure -> {
                    monitor.failed(failure);
                    boolean mayOvertake = seen == null && charge.rule().onStoreFailure() == OnStoreFailure.ALLOW;
                    return Mono.just(mayOvertake ? Backlog.NONE : Backlog.UNKNOWN);
                });
    }

    @Override
    public Mono<Void> refuseUnavailable(ServerWebExchange exchange, LimitEnforcer enforcer) {
        return refuse(exchange, UNAVAILABLE, enforcer);
    }

    @Override
    public Mono<Void> accept(ServerWebExchange exchange, Demand demand, LimitEnforcer enforcer) {
        Route route = exchange.getRequiredAttribute(GATEWAY_ROUTE_ATTR);
        EnqueueLimits door = doors.get(route, demand.limit().name(), () -> EnqueueLimits.of(route, demand.limit()));
        GatewayFilterChain store = admitted -> BodyReader.read(exchange, maxBodyBytes)
                .flatMap(body ->
                        add(exchange, demand, StoredRequests.of(exchange, demand.limit(), door, body), enforcer))
                .onErrorResume(
                        BodyReader.NoRoom.class,
                        noRoom -> refuse(exchange, noRoom.isTooLarge() ? tooLarge(demand) : NO_MEMORY, enforcer));
        return KeyPart.whenPrepared(door.parts(), exchange, () -> enforcer.enforce(door.charged(), exchange, store));
    }

    private Mono<Void> add(ServerWebExchange exchange, Demand demand, StoredRequest request, LimitEnforcer enforcer) {
        // Not the request's own reservation: the call goes on if the client leaves.
        MemoryBudget.Reservation memory = MemoryBudget.NODE.necessary();
        if (!memory.tryGrow((long) COPIES_TO_STORE * request.body().remaining() + HEADER_BYTES)) {
            return refuse(exchange, NO_MEMORY, enforcer);
        }
        Optional<String> repeatable = tickets.ticket(exchange, demand);
        String ticket = repeatable.orElseGet(cipher::randomTicket);
        CompletableFuture<RedisQueue.Added> adding = redis.add(
                redis.queueKey(demand.claim().charge().counter()),
                redis.ticketKey(ticket),
                exchange.<Route>getRequiredAttribute(GATEWAY_ROUTE_ATTR).getId(),
                cipher.seal(request),
                repeatable.isPresent() ? tickets.fingerprint(exchange, request.body()) : "",
                demand.claim().room().size());
        CompletableFuture<Supplier<Mono<Void>>> answer = adding.handleAsync(
                (added, failure) -> {
                    memory.close();
                    if (failure != null) {
                        monitor.failed(failure);
                        return () -> refuseUnavailable(exchange, enforcer);
                    }
                    noteAdded(demand, added);
                    return () -> answer(exchange, demand, ticket, added.acceptance(), enforcer);
                },
                RequestContext.of(exchange).loop());
        return Mono.fromFuture(answer, true).flatMap(Mono::defer);
    }

    private void noteAdded(Demand demand, RedisQueue.Added added) {
        noteBacklog(demand.claim().charge().counter(), added.ahead());
        if (added.acceptance() == RedisQueue.Acceptance.ADDED && added.ahead() == 0) {
            onNewQueue.run();
        }
    }

    private Mono<Void> answer(
            ServerWebExchange exchange,
            Demand demand,
            String ticket,
            RedisQueue.Acceptance acceptance,
            LimitEnforcer enforcer) {
        return switch (acceptance) {
            case ADDED, REPEATED -> {
                if (acceptance == RedisQueue.Acceptance.REPEATED) {
                    enforcer.refund(exchange);
                }
                RequestContext.of(exchange).logEntry().noteEnqueued();
                yield replier.answer(exchange, Tickets.accepted(ticket, exchange));
            }
            case CONFLICT -> refuse(exchange, KEY_REUSED, enforcer);
            case KEY_FULL ->
                refuse(exchange, overQuota(demand, "The queue for this key is full.", OptionalLong.of(1)), enforcer);
            case ALL_FULL -> refuse(exchange, overQuota(demand, "The queues are full.", OptionalLong.of(1)), enforcer);
        };
    }

    private Mono<Void> refuse(ServerWebExchange exchange, Refusal refusal, LimitEnforcer enforcer) {
        enforcer.refund(exchange);
        RequestContext.of(exchange).logEntry().noteRefusal("queue");
        return replier.refuse(exchange, Reply.DEFAULT, refusal);
    }

    private Refusal tooLarge(Demand demand) {
        return overQuota(demand, "A body of over " + maxBodyBytes + " bytes cannot be queued.", OptionalLong.empty());
    }

    private static Refusal overQuota(Demand demand, String detail, OptionalLong retryAfter) {
        return new Refusal(ProblemDetails.quotaExceeded(List.of(demand.limit().name())).withDetail(detail), retryAfter);
    }

    private static Refusal unavailable(String detail) {
        return new Refusal(ProblemDetails.reducedCapacity(detail, List.of()), OptionalLong.of(1));
    }

    private void noteBacklog(CounterId counter, long length) {
        if (length > 0) {
            backlogSeenNanos.put(counter, System.nanoTime());
        } else {
            backlogSeenNanos.invalidate(counter);
        }
    }
}
