package dev.sluice.filters.queue;

import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.PRESERVE_HOST_HEADER_ATTRIBUTE;

import dev.sluice.engine.RequestContext;
import dev.sluice.engine.limit.Limit;
import dev.sluice.engine.limit.LimitCheck;
import dev.sluice.engine.queue.EnqueueLimits;
import dev.sluice.engine.queue.Enqueuer;
import dev.sluice.engine.queue.StoredRequests;
import dev.sluice.filters.limit.LimitFilter;
import dev.sluice.filters.reply.ReplyWriter;
import dev.sluice.filters.request.ExchangeView;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.route.Route;
import reactor.core.publisher.Mono;

/** Lets a write pass its limits while its queue is empty. Otherwise, or if a limit has no room, the write is stored. */
final class QueueAdmission implements LimitFilter.Queue {
    private final Enqueuer enqueuer;
    private final int maxBodyBytes;
    private final PerRouteCache<EnqueueLimits> enqueueLimits = new PerRouteCache<>();

    QueueAdmission(Enqueuer enqueuer, int maxBodyBytes) {
        this.enqueuer = enqueuer;
        this.maxBodyBytes = maxBodyBytes;
    }

    @Override
    public Mono<Void> admit(
            LimitFilter limits, List<LimitCheck> checks, ExchangeView request, GatewayFilterChain chain) {
        Supplier<Mono<Void>> enforce = () -> limits.enforce(
                checks,
                request,
                chain,
                refused -> firstThatEnqueues(refused.violated().stream().filter(LimitCheck::isOverQuota))
                        .map(check -> enqueue(check, limits, request))
                        .orElseGet(() -> limits.reply(refused, request)));
        LimitCheck queued = firstThatEnqueues(checks.stream()).orElse(null);
        if (queued == null) {
            return enforce.get();
        }
        return Mono.fromFuture(enqueuer.backlog(queued, request.context()), true)
                .flatMap(backlog -> switch (backlog) {
                    case NONE -> enforce.get();
                    case WAITING -> enqueue(queued, limits, request);
                    case UNKNOWN -> ReplyWriter.answer(request, Enqueuer.refuseUnavailable(request.context()));
                });
    }

    private static Optional<LimitCheck> firstThatEnqueues(Stream<LimitCheck> checks) {
        return checks.filter(check -> check.limit().enqueues()).findFirst();
    }

    private Mono<Void> enqueue(LimitCheck check, LimitFilter filter, ExchangeView request) {
        request.context().refundUnlessServed();
        Route route = request.route();
        Limit queue = check.limit();
        EnqueueLimits limits = enqueueLimits.get(route, queue.name(), () -> {
            DeliveryRoute delivery = new DeliveryRoute(route);
            return EnqueueLimits.of(
                    LimitFilter.limitsOf(route).toList(),
                    queue,
                    delivery.stepsBefore(queue.name()),
                    delivery.responds());
        });
        return request.whenPrepared(
                limits.parts(),
                () -> filter.withLimits(limits.chargedAtOnce())
                        .filter(request.exchange(), admitted -> store(check, limits, request)));
    }

    private Mono<Void> store(LimitCheck check, EnqueueLimits limits, ExchangeView request) {
        RequestContext context = request.context();
        boolean preserveHost = Objects.equals(request.attributes().get(PRESERVE_HOST_HEADER_ATTRIBUTE), true);
        String basePath = request.request().getPath().contextPath().value();
        return BodyReader.read(request, maxBodyBytes)
                .map(body -> StoredRequests.of(request, request.original(), check.limit(), limits, preserveHost, body))
                .flatMap(stored ->
                        Mono.fromFuture(enqueuer.add(stored, request.route().getId(), basePath, check, context), true))
                .onErrorResume(
                        BodyReader.NoRoom.class,
                        noRoom -> Mono.just(
                                noRoom.isTooLarge()
                                        ? Enqueuer.refuseLargerThan(maxBodyBytes, check, context)
                                        : Enqueuer.refuseForMemory(context)))
                .flatMap(response -> ReplyWriter.answer(request, response));
    }
}
