package dev.sluice.engine.queue;

import static java.util.concurrent.TimeUnit.SECONDS;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.OnStoreFailure;
import dev.sluice.engine.RequestContext;
import dev.sluice.engine.limit.LimitCheck;
import dev.sluice.engine.reply.ProblemDetails;
import dev.sluice.engine.reply.Refusal;
import dev.sluice.engine.reply.Response;
import dev.sluice.engine.request.MemoryBudget;
import dev.sluice.engine.request.Rejection;
import dev.sluice.engine.request.RequestView;
import dev.sluice.redis.RedisQueue;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** Accepts requests into a queue. Its futures complete on the request's loop, and never fail. */
public final class Enqueuer {
    private static final Set<String> METHODS = Set.of("POST", "PUT", "PATCH", "DELETE");
    private static final long TRUSTED_NANOS = SECONDS.toNanos(1);
    /** A body is copied as Base64, encrypted and sent. */
    private static final int COPIES_TO_STORE = 4;

    private static final int HEADER_BYTES = 8 * 1024;
    private static final Refusal UNAVAILABLE =
            unavailable("The queue is unavailable, so the request may not have been stored.");
    private static final Refusal NO_MEMORY = unavailable("This node has no room for the request at present.");
    private static final Refusal KEY_REUSED = new Refusal(
            ProblemDetails.of(
                    Rejection.UNPROCESSABLE_CONTENT,
                    "This Idempotency-Key has been used for a request with another host, query or body."),
            OptionalLong.empty());

    public enum Backlog {
        NONE,
        /** The request belongs in the queue even if the limit has room: others wait there, or it is a repeat. */
        WAITING,
        /** Redis cannot say. Another node may have a backlog, which the request must not overtake. */
        UNKNOWN
    }

    private final RedisQueue redis;
    private final QueueCipher cipher;
    private final IdempotentTickets tickets;
    private final Runnable onNewQueue;
    private final EnqueueMonitor monitor;
    /** When each queue was last seen with entries. While that is recent a request joins it without asking first. */
    private final Cache<CounterId, Long> backlogSeenNanos = Caffeine.newBuilder()
            .maximumSize(20_000)
            .expireAfterWrite(Duration.ofMinutes(10))
            .executor(Runnable::run)
            .build();

    public Enqueuer(RedisQueue redis, QueueCipher cipher, Runnable onNewQueue, EnqueueMonitor monitor) {
        this.redis = redis;
        this.cipher = cipher;
        this.tickets = new IdempotentTickets(cipher);
        this.onNewQueue = onNewQueue;
        this.monitor = monitor;
    }

    /** Only writes are queued, and only once. */
    public static boolean mayEnqueue(RequestView request, RequestContext context) {
        return METHODS.contains(request.method()) && context.delivery() == null;
    }

    public CompletableFuture<Backlog> backlog(LimitCheck check, RequestContext context) {
        Long seen = backlogSeenNanos.getIfPresent(check.counter());
        if (seen != null && context.nanoTime() - seen < TRUSTED_NANOS) {
            return CompletableFuture.completedFuture(Backlog.WAITING);
        }
        Optional<String> ticketKey = tickets.ticket(context.original(), check).map(redis::ticketKey);
        return redis.backlog(redis.queueKey(check.counter()), ticketKey)
                .handleAsync(
                        (backlog, failure) -> {
                            if (failure != null) {
                                monitor.failed(failure);
                                boolean mayOvertake =
                                        seen == null && check.rule().onStoreFailure() == OnStoreFailure.ALLOW;
                                return mayOvertake ? Backlog.NONE : Backlog.UNKNOWN;
                            }
                            noteBacklog(check, backlog.length(), context);
                            return backlog.length() > 0 || backlog.ticketIsKnown() ? Backlog.WAITING : Backlog.NONE;
                        },
                        context.loop());
    }

    /** Stores the request and answers 202, or refuses it. The base path leads the address in the answer. */
    public CompletableFuture<Response> add(
            StoredRequest request, String routeId, String basePath, LimitCheck check, RequestContext context) {
        // Not the request's own reservation: the call goes on if the client leaves.
        MemoryBudget.Reservation memory = MemoryBudget.NODE.necessary();
        if (!memory.tryGrow((long) COPIES_TO_STORE * request.body().remaining() + HEADER_BYTES)) {
            return CompletableFuture.completedFuture(refuseForMemory(context));
        }
        Optional<String> repeatable = tickets.ticket(context.original(), check);
        String ticket = repeatable.orElseGet(cipher::randomTicket);
        String fingerprint =
                repeatable.isPresent() ? tickets.fingerprint(context.original().uri(), request.body()) : "";
        int maxLength = check.limit().node().room().size();
        return redis.add(
                        redis.queueKey(check.counter()),
                        redis.ticketKey(ticket),
                        routeId,
                        cipher.seal(request),
                        fingerprint,
                        maxLength)
                .handleAsync(
                        (added, failure) -> {
                            memory.close();
                            if (failure != null) {
                                monitor.failed(failure);
                                return refuseUnavailable(context);
                            }
                            noteBacklog(check, added.ahead(), context);
                            return answer(added, basePath + Tickets.PATH + ticket, check, context);
                        },
                        context.loop());
    }

    public static Response refuseUnavailable(RequestContext context) {
        return refuse(UNAVAILABLE, context);
    }

    public static Response refuseForMemory(RequestContext context) {
        return refuse(NO_MEMORY, context);
    }

    public static Response refuseLargerThan(int maxBytes, LimitCheck check, RequestContext context) {
        String detail = "A body of over " + maxBytes + " bytes cannot be queued.";
        return refuse(overQuota(check, detail, OptionalLong.empty()), context);
    }

    private Response answer(RedisQueue.Added added, String location, LimitCheck check, RequestContext context) {
        return switch (added.acceptance()) {
            case ADDED, REPEATED -> {
                if (added.acceptance() == RedisQueue.Acceptance.REPEATED) {
                    context.refundUnlessServed();
                } else if (added.ahead() == 0) {
                    onNewQueue.run();
                }
                context.logEntry().noteEnqueued();
                yield Tickets.accepted(location);
            }
            case CONFLICT -> refuse(KEY_REUSED, context);
            case KEY_FULL -> refuse(overQuota(check, "The queue for this key is full.", OptionalLong.of(1)), context);
            case ALL_FULL -> refuse(overQuota(check, "The queues are full.", OptionalLong.of(1)), context);
        };
    }

    private static Response refuse(Refusal refusal, RequestContext context) {
        context.refundUnlessServed();
        context.logEntry().noteRefusal("queue");
        return refusal.toResponse();
    }

    private static Refusal overQuota(LimitCheck check, String detail, OptionalLong retryAfter) {
        return new Refusal(
                ProblemDetails.quotaExceeded(List.of(check.limit().name())).withDetail(detail), retryAfter);
    }

    private static Refusal unavailable(String detail) {
        return new Refusal(ProblemDetails.reducedCapacity(detail, List.of()), OptionalLong.of(1));
    }

    private void noteBacklog(LimitCheck check, long length, RequestContext context) {
        if (length > 0) {
            backlogSeenNanos.put(check.counter(), context.nanoTime());
        } else {
            backlogSeenNanos.invalidate(check.counter());
        }
    }
}
