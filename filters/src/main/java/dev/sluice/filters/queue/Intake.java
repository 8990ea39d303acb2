package dev.sluice.filters.queue;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.core.store.Counter;
import dev.sluice.filters.config.Settings;
import dev.sluice.filters.key.KeyPart;
import dev.sluice.filters.limit.Enforcer;
import dev.sluice.filters.limit.Limit.Demand;
import dev.sluice.filters.limit.Queueing;
import dev.sluice.filters.reply.Problem;
import dev.sluice.filters.reply.Refusal;
import dev.sluice.filters.reply.Replier;
import dev.sluice.filters.reply.Reply;
import dev.sluice.filters.request.LogGate;
import dev.sluice.filters.request.RequestState;
import dev.sluice.filters.upstream.Attempts;
import dev.sluice.redis.RedisQueue;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferLimitException;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.http.HttpHeaders;
import org.springframework.util.StringUtils;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Accepts requests into a queue. */
final class Intake implements Queueing {

    private static final Logger LOG = LoggerFactory.getLogger(Intake.class);
    private static final long TRUSTED_NANOS = SECONDS.toNanos(1);
    private static final Refusal UNAVAILABLE = new Refusal(
            Problem.reducedCapacity("The queue is unavailable, so the request may not have been stored.", List.of()),
            OptionalLong.of(1));

    private final RedisQueue redis;
    private final Sealer sealer;
    private final Replier replier;
    private final Settings settings;
    private final Runnable onNewQueue;
    /** When each queue was last seen with entries. While that is recent a request joins it without asking first. */
    private final Cache<Counter, Long> backlogSeenNanos = Caffeine.newBuilder()
            .maximumSize(100_000)
            .expireAfterWrite(Duration.ofMinutes(10))
            .executor(Runnable::run)
            .build();

    private final PerQueue<Door> doors = new PerQueue<>();
    private final LogGate failures = new LogGate(Duration.ofMinutes(1));

    Intake(RedisQueue redis, Sealer sealer, Replier replier, Settings settings, Runnable onNewQueue) {
        this.redis = redis;
        this.sealer = sealer;
        this.replier = replier;
        this.settings = settings;
        this.onNewQueue = onNewQueue;
    }

    @Override
    public Mono<Boolean> mustJoin(ServerWebExchange exchange, Demand demand) {
        Counter counter = demand.claim().charge().counter();
        Long seen = backlogSeenNanos.getIfPresent(counter);
        if (seen != null && System.nanoTime() - seen < TRUSTED_NANOS) {
            return Mono.just(true);
        }
        Optional<String> ticketKey = repeatableTicket(exchange, demand).map(redis::ticketKey);
        return Mono.fromFuture(redis.backlog(redis.queueKey(counter), ticketKey), true)
                .map(backlog -> {
                    noteBacklog(counter, backlog.length());
                    return backlog.length() > 0 || backlog.ticketIsKnown();
                })
                .onErrorReturn(seen != null);
    }

    @Override
    public Mono<Void> accept(ServerWebExchange exchange, Demand demand, Enforcer enforcer) {
        if (exchange.getRequest().getHeaders().getContentLength() > settings.maxReplayBytes()) {
            return refuse(exchange, tooLarge(demand), enforcer);
        }
        Route route = exchange.getRequiredAttribute(GATEWAY_ROUTE_ATTR);
        Door door = doors.get(route, demand.limit().name(), () -> Door.of(route, demand.limit()));
        GatewayFilterChain store = admitted -> DataBufferUtils.join(
                        exchange.getRequest().getBody(), settings.maxReplayBytes())
                .map(Intake::bytes)
                .defaultIfEmpty(new byte[0])
                .flatMap(body ->
                        add(exchange, demand, StoredRequests.of(exchange, demand.limit(), door, body), enforcer))
                .onErrorResume(DataBufferLimitException.class, large -> refuse(exchange, tooLarge(demand), enforcer));
        return KeyPart.whenPrepared(door.parts(), exchange, () -> enforcer.enforce(door.charged(), exchange, store));
    }

    private Mono<Void> add(ServerWebExchange exchange, Demand demand, StoredRequest request, Enforcer enforcer) {
        Counter counter = demand.claim().charge().counter();
        String ticket = repeatableTicket(exchange, demand).orElseGet(sealer::randomTicket);
        String route = exchange.<Route>getRequiredAttribute(GATEWAY_ROUTE_ATTR).getId();
        CompletableFuture<RedisQueue.Added> adding = redis.add(
                redis.queueKey(counter),
                redis.ticketKey(ticket),
                route,
                sealer.seal(request),
                demand.claim().room().size(),
                settings.queue().maxBytes());
        return Mono.fromFuture(
                        adding.handleAsync(
                                (added, failure) -> failure != null
                                        ? unavailable(exchange, failure, enforcer)
                                        : answer(exchange, demand, ticket, added, enforcer),
                                RequestState.of(exchange).loop()),
                        true)
                .flatMap(Mono::defer);
    }

    private Supplier<Mono<Void>> answer(
            ServerWebExchange exchange, Demand demand, String ticket, RedisQueue.Added added, Enforcer enforcer) {

        boolean isNew = added.acceptance() == RedisQueue.Acceptance.ADDED;
        noteBacklog(demand.claim().charge().counter(), added.ahead());
        if (isNew && added.ahead() == 0) {
            onNewQueue.run();
        }
        return () -> switch (added.acceptance()) {
            case ADDED, REPEATED -> {
                if (!isNew) {
                    enforcer.refund(exchange);
                }
                RequestState.of(exchange).trail().noteEnqueued();
                yield replier.answer(exchange, Tickets.accepted(ticket, exchange));
            }
            case KEY_FULL ->
                refuse(exchange, overQuota(demand, "The queue for this key is full.", OptionalLong.of(1)), enforcer);
            case ALL_FULL -> refuse(exchange, overQuota(demand, "The queues are full.", OptionalLong.of(1)), enforcer);
        };
    }

    private Supplier<Mono<Void>> unavailable(ServerWebExchange exchange, Throwable failure, Enforcer enforcer) {
        String cause = String.valueOf(
                NestedExceptionUtils.getMostSpecificCause(failure).getMessage());
        if (failures.admits("unavailable")) {
            LOG.warn("Requests cannot be queued ({}), and are answered with 503", cause);
        }
        return () -> refuse(exchange, UNAVAILABLE, enforcer);
    }

    private Mono<Void> refuse(ServerWebExchange exchange, Refusal refusal, Enforcer enforcer) {
        enforcer.refund(exchange);
        RequestState.of(exchange).trail().noteRefusal("queue");
        return replier.refuse(exchange, Reply.DEFAULT, refusal);
    }

    private Refusal tooLarge(Demand demand) {
        return overQuota(
                demand,
                "A body of over " + settings.maxReplayBytes() + " bytes cannot be queued.",
                OptionalLong.empty());
    }

    private static Refusal overQuota(Demand demand, String detail, OptionalLong retryAfter) {
        return new Refusal(Problem.quotaExceeded(List.of(demand.limit().name())).withDetail(detail), retryAfter);
    }

    private void noteBacklog(Counter counter, long length) {
        if (length > 0) {
            backlogSeenNanos.put(counter, System.nanoTime());
        } else {
            backlogSeenNanos.invalidate(counter);
        }
    }

    /** An Idempotency-Key finds the first ticket again, but only for the same caller, so that nobody reads another's outcome. */
    private Optional<String> repeatableTicket(ServerWebExchange exchange, Demand demand) {
        RequestState state = RequestState.of(exchange);
        HttpHeaders headers = state.original().getHeaders();
        String key = headers.getFirst(Attempts.IDEMPOTENCY_KEY);
        if (!StringUtils.hasText(key)) {
            return Optional.empty();
        }
        String credentials = Stream.of(HttpHeaders.AUTHORIZATION, HttpHeaders.COOKIE)
                .map(headers::getFirst)
                .filter(Objects::nonNull)
                .findFirst()
                .orElse(null);
        boolean keyNamesCaller = demand.key().missing() == null
                && (demand.limit().key().names().contains("user")
                        || demand.limit().key().canBeInvented());
        String caller = credentials != null && !demand.limit().key().names().contains("user")
                ? credentials
                : keyNamesCaller ? "" : state.client().address().getHostAddress();
        return Optional.of(sealer.ticketFor(List.of(
                demand.claim().charge().counter().toHex(),
                caller,
                state.original().getMethod().name(),
                state.original().getURI().getRawPath(),
                key)));
    }

    private static byte[] bytes(DataBuffer whole) {
        byte[] bytes = new byte[whole.readableByteCount()];
        whole.read(bytes);
        DataBufferUtils.release(whole);
        return bytes;
    }
}
