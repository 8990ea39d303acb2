package dev.sluice.filters.queue;

import static java.util.Objects.requireNonNullElse;
import static java.util.Objects.requireNonNullElseGet;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR;

import dev.sluice.engine.limit.Limit;
import dev.sluice.engine.queue.Deliverer;
import dev.sluice.engine.queue.DeliveryOutcome;
import dev.sluice.engine.queue.DeliveryResult;
import dev.sluice.engine.queue.DeliveryResult.DeadLetter;
import dev.sluice.engine.queue.DeliveryResult.Postponed;
import dev.sluice.engine.queue.QueueCipher;
import dev.sluice.engine.queue.RetryRules;
import dev.sluice.engine.queue.StoredRequest;
import dev.sluice.engine.request.Attempts;
import dev.sluice.engine.request.LogThrottle;
import dev.sluice.engine.request.Rejection;
import dev.sluice.filters.limit.LimitFilter;
import dev.sluice.filters.reply.ReplyWriter;
import dev.sluice.filters.request.ExchangeView;
import dev.sluice.filters.routing.CurrentRoutes;
import dev.sluice.filters.upstream.RouteTimeouts;
import dev.sluice.filters.upstream.UpstreamException;
import dev.sluice.redis.QueueLease.Entry;
import dev.sluice.redis.QueueLease.History;
import io.netty.channel.EventLoop;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.cloud.gateway.handler.FilteringWebHandler;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.NotFoundException;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.web.server.ResponseStatusException;
import reactor.core.publisher.Mono;

/** Makes one attempt at a queued request, through what is left of its route. */
final class QueueDeliverer implements Deliverer {
    private static final Logger LOG = LoggerFactory.getLogger(QueueDeliverer.class);
    private static final Duration MAX_AGE = Duration.ofHours(24);

    /** For what only an operator can put right. */
    private static final Duration STALL = Duration.ofSeconds(5);

    /** So that a raised limit or a released breaker is noticed. */
    private static final long LONGEST_PAUSE_SECONDS = 60;

    private final QueueCipher cipher;
    private final StoredRequestViews requests;
    private final CurrentRoutes routes;
    private final Supplier<FilteringWebHandler> handler;
    private final RouteTimeouts timeouts;
    private final PerRouteCache<DeliveryRoute> deliveryRoutes = new PerRouteCache<>();
    private final LogThrottle stalls = new LogThrottle(Duration.ofMinutes(1));

    QueueDeliverer(
            QueueCipher cipher,
            StoredRequestViews requests,
            CurrentRoutes routes,
            Supplier<FilteringWebHandler> handler,
            RouteTimeouts timeouts) {
        this.cipher = cipher;
        this.requests = requests;
        this.routes = routes;
        this.handler = handler;
        this.timeouts = timeouts;
    }

    @Override
    public Attempt attempt(Entry entry, EventLoop loop) {
        StoredRequest request;
        try {
            request = cipher.open(entry.request(), StoredRequest.class);
        } catch (QueueCipher.Unreadable e) {
            return stall(entry, String.valueOf(e.getMessage()));
        }
        Route route = routes.table().byId(entry.route()).orElse(null);
        if (route == null) {
            return stall(
                    entry,
                    "its route is not in the configuration; if it is another deployment's, give each its own"
                            + " sluice.key-prefix");
        }
        if (entry.age().compareTo(MAX_AGE) > 0) {
            return Attempt.ended(new DeadLetter("it was not delivered within 24 hours"));
        }
        DeliveryRoute delivery = deliveryRoutes.get(route, "", () -> new DeliveryRoute(route));
        if (delivery.responds() && !Objects.equals(request.responds(), true)) {
            return stall(entry, "its route now answers with Respond, so no upstream would get it");
        }
        CapturedResponse response = new CapturedResponse(readTimeout(route.getMetadata()));
        CompletableFuture<Boolean> passed = new CompletableFuture<>();
        String idempotencyKey = entry.ticket().substring(entry.ticket().lastIndexOf(':') + 1);
        StoredRequestViews.Attempt attempt = new StoredRequestViews.Attempt(idempotencyKey, response, loop, passed);
        CompletableFuture<DeliveryResult> result = Mono.defer(
                        () -> resume(request, route, delivery, stored -> requests.of(stored, attempt)))
                .flatMap(view -> Mono.defer(() -> handler.get().handle(view.exchange()))
                        .then(Mono.defer(response::setComplete))
                        .then(Mono.fromSupplier(() -> answered(
                                view.context().attempts().latest(), passed.isDone(), response, entry.history())))
                        .doFinally(signal -> view.context().end()))
                .toFuture()
                .exceptionally(error -> judge(error, entry.history()));
        return new Attempt(parallel(route, request), passed, result);
    }

    /**
     * Goes on after the filters that ran before the request was stored. If a reload has changed those, it starts again
     * from the request as it arrived, provided that the route would still take that.
     */
    private static Mono<ExchangeView> resume(
            StoredRequest request, Route route, DeliveryRoute delivery, Function<StoredRequest, ExchangeView> viewOf) {
        List<String> applied = requireNonNullElseGet(request.applied(), () -> delivery.stepsBefore(request.limit()));
        ExchangeView arrived = viewOf.apply(request.asArrived());
        return Mono.from(route.getPredicate().apply(arrived.exchange())).map(matches -> {
            boolean startsAgain = matches && request.original() != null && !delivery.startsWith(applied);
            ExchangeView view = startsAgain || request.original() == null ? arrived : viewOf.apply(request);
            // A reload may have given the variables other names.
            ServerWebExchangeUtils.putUriTemplateVariables(view.exchange(), arrived.pathVariables());
            view.attributes().put(GATEWAY_ROUTE_ATTR, delivery.without(startsAgain ? List.of() : applied, route));
            return view;
        });
    }

    /** Nobody waits on a delivery who could give up, so even an event stream may not be silent for good. */
    private Duration readTimeout(Map<String, Object> metadata) {
        Duration usual = timeouts.read(metadata, null);
        return metadata.containsKey(RouteTimeouts.READ)
                ? usual
                : Collections.min(List.of(usual, timeouts.response(metadata)));
    }

    /** As the limit says now or, where a reload has removed it, as it said then. */
    private static int parallel(Route route, StoredRequest request) {
        return LimitFilter.limitsOf(route)
                .filter(limit -> limit.enqueues() && limit.name().equals(request.limit()))
                .findFirst()
                .map(Limit::parallel)
                .orElse(requireNonNullElse(request.parallel(), 1));
    }

    private static DeliveryResult answered(
            Attempts.@Nullable Result latest, boolean passed, CapturedResponse response, History history) {
        DeliveryOutcome outcome = response.outcome();
        Integer status = latest == null ? null : latest.status();
        if (status == null && !passed && outcome.status() >= 300) {
            return RetryRules.refusedByGateway(
                    outcome.status(), "A filter answered " + outcome.status() + ".", history);
        }
        return RetryRules.answered(
                requireNonNullElse(status, outcome.status()), outcome, response.retryAfter(), history);
    }

    private static DeliveryResult judge(Throwable error, History history) {
        if (error instanceof ReplyWriter.Withheld withheld) {
            long seconds = withheld.refusal().retryAfterSeconds().orElse(STALL.toSeconds());
            return new Postponed(Duration.ofSeconds(Math.min(LONGEST_PAUSE_SECONDS, seconds)), true, "", history);
        }
        if (error instanceof UpstreamException failed) {
            String reason = String.valueOf(failed.getReason());
            return failed.isBeforeSending()
                    ? RetryRules.notSent(history, reason)
                    : RetryRules.unanswered(history, null, reason);
        }
        if (error instanceof TimeoutException || error instanceof IOException) {
            return RetryRules.unanswered(history, null, "The upstream's answer stalled or broke off.");
        }
        if (error instanceof Rejection own) {
            return RetryRules.refusedByGateway(own.status().code(), String.valueOf(own.getMessage()), history);
        }
        if (error instanceof ResponseStatusException stock) {
            int status = stock instanceof NotFoundException
                    ? 503
                    : stock.getStatusCode().value();
            return RetryRules.refusedByGateway(
                    status,
                    requireNonNullElse(stock.getReason(), stock.getStatusCode().toString()),
                    history);
        }
        LOG.error("A delivery failed inside the gateway", error);
        return RetryRules.error(history, null, "It failed inside the gateway.");
    }

    private Attempt stall(Entry entry, String reason) {
        if (stalls.admits(entry.route() + reason)) {
            LOG.warn("A queued request for route '{}' stays in its queue, because {}", entry.route(), reason);
        }
        return Attempt.ended(new Postponed(STALL, true, reason, entry.history()));
    }
}
