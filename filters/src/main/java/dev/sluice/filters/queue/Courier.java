package dev.sluice.filters.queue;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR;

import dev.sluice.filters.breaker.BreakerFilter;
import dev.sluice.filters.limit.LimitFilter;
import dev.sluice.filters.reply.Replier;
import dev.sluice.filters.reply.RespondGatewayFilterFactory;
import dev.sluice.filters.request.LogGate;
import dev.sluice.filters.request.RequestState;
import dev.sluice.filters.route.ConfiguredRoutes;
import dev.sluice.redis.RedisQueue;
import dev.sluice.redis.RedisQueue.Entry;
import io.netty.channel.EventLoop;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.handler.FilteringWebHandler;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.http.HttpStatus;
import org.springframework.web.ErrorResponse;
import org.springframework.web.server.ResponseStatusException;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Delivers one entry through what is left of its route, and tells Redis how that went. */
final class Courier {
    static final Duration LEASE = Duration.ofSeconds(5);

    private static final Logger LOG = LoggerFactory.getLogger(Courier.class);
    private static final int MAX_ATTEMPTS = 5;
    private static final Duration FIRST_PAUSE = Duration.ofSeconds(1);
    private static final Duration MAX_AGE = Duration.ofHours(24);
    /** For what only an operator can put right. */
    private static final Duration STALL = Duration.ofSeconds(5);
    /** So that a raised limit or a released breaker is noticed. */
    private static final long LONGEST_PAUSE_SECONDS = 60;

    private final RedisQueue redis;
    private final Sealer sealer;
    private final StoredRequests requests;
    private final Function<String, Optional<Route>> routes;
    private final Supplier<FilteringWebHandler> handler;
    private final PerQueue<Route> remainders = new PerQueue<>();
    private final LogGate stalls = new LogGate(Duration.ofMinutes(1));

    Courier(
            RedisQueue redis,
            Sealer sealer,
            StoredRequests requests,
            Function<String, Optional<Route>> routes,
            Supplier<FilteringWebHandler> handler) {
        this.redis = redis;
        this.sealer = sealer;
        this.requests = requests;
        this.routes = routes;
        this.handler = handler;
    }

    /** Call it on the loop. Returns the queue's next entry, if this node is to go on with it. */
    CompletableFuture<Optional<Entry>> deliver(Entry entry, EventLoop loop) {
        StoredRequest request;
        try {
            request = sealer.open(entry.request(), StoredRequest.class);
        } catch (Sealer.Unreadable e) {
            return stall(entry, String.valueOf(e.getMessage()));
        }
        Route remainder = routes.apply(entry.route())
                .map(route -> remainders.get(route, request.limit(), () -> from(route, request.limit())))
                .orElse(null);
        if (remainder == null) {
            return stall(entry, "its route is not in the configuration");
        }
        if (entry.age().compareTo(MAX_AGE) > 0) {
            return redis.failed(entry, "it was not delivered within 24 hours", 1, FIRST_PAUSE, LEASE);
        }
        CapturedResponse response = new CapturedResponse();
        ServerWebExchange exchange =
                requests.revive(request, entry.ticket().substring(entry.ticket().lastIndexOf(':') + 1), response, loop);
        exchange.getAttributes().put(GATEWAY_ROUTE_ATTR, remainder);
        long renewalMillis = LEASE.toMillis() / 3;
        Future<?> renewal = loop.scheduleAtFixedRate(
                () -> redis.hold(entry, LEASE, ""), renewalMillis, renewalMillis, MILLISECONDS);
        return Mono.defer(() -> handler.get().handle(exchange))
                .then(Mono.defer(response::setComplete))
                .toFuture()
                .handleAsync(
                        (done, error) -> {
                            renewal.cancel(false);
                            RequestState.of(exchange).end();
                            return conclude(entry, response, error);
                        },
                        loop)
                .thenCompose(next -> next);
    }

    private CompletableFuture<Optional<Entry>> conclude(
            Entry entry, CapturedResponse response, @Nullable Throwable error) {
        if (error instanceof Replier.Withheld withheld) {
            long seconds = Math.min(
                    LONGEST_PAUSE_SECONDS,
                    withheld.refusal().retryAfterSeconds().orElse(STALL.toSeconds()));
            return redis.hold(entry, Duration.ofSeconds(seconds), "").thenApply(held -> Optional.empty());
        }
        // An upstream that has given its status has acted, even if its body then broke off.
        Outcome outcome = error == null || response.isCommitted()
                ? response.outcome()
                : new Outcome(
                        error instanceof ErrorResponse known
                                ? known.getStatusCode().value()
                                : 500,
                        null,
                        "",
                        false);
        if (outcome.status() == HttpStatus.TOO_MANY_REQUESTS.value() || outcome.status() >= 500) {
            String cause = error instanceof ResponseStatusException known
                    ? known.getReason()
                    : "The upstream answered " + outcome.status() + ".";
            return redis.failed(entry, MAX_ATTEMPTS + " deliveries failed. " + cause, MAX_ATTEMPTS, FIRST_PAUSE, LEASE);
        }
        return redis.delivered(entry, sealer.seal(outcome), LEASE);
    }

    private CompletableFuture<Optional<Entry>> stall(Entry entry, String reason) {
        if (stalls.admits(entry.route() + reason)) {
            LOG.warn("A queued request for route '{}' stays in its queue, because {}", entry.route(), reason);
        }
        return redis.hold(entry, STALL, reason).thenApply(held -> Optional.empty());
    }

    /**
     * The filters that follow the limit, with every limit and breaker wherever it stands. The others ran on the
     * request before it was stored.
     */
    private static Route from(Route route, String limit) {
        List<GatewayFilter> all = route.getFilters();
        IntPredicate isLimits = index -> ConfiguredRoutes.unwrapped(all.get(index)) instanceof LimitFilter;
        int resume = IntStream.range(0, all.size())
                .filter(index -> ConfiguredRoutes.unwrapped(all.get(index)) instanceof LimitFilter own
                        && own.limits().stream().anyMatch(each -> each.name().equals(limit)))
                .findFirst()
                .orElseGet(() -> IntStream.range(0, all.size())
                        .filter(isLimits)
                        .findFirst()
                        .orElse(0));
        List<GatewayFilter> kept = IntStream.range(0, all.size())
                .filter(index -> index >= resume
                        || isLimits.test(index)
                        || isKeptAnywhere(ConfiguredRoutes.unwrapped(all.get(index))))
                .mapToObj(all::get)
                .toList();
        return Route.async()
                .id(route.getId())
                .uri(route.getUri())
                .metadata(route.getMetadata())
                .predicate(any -> true)
                .replaceFilters(kept)
                .build();
    }

    private static boolean isKeptAnywhere(GatewayFilter filter) {
        return filter instanceof BreakerFilter || filter instanceof RespondGatewayFilterFactory.Responder;
    }
}
