package dev.sluice.app.admin;

import dev.sluice.engine.request.Rejection;
import dev.sluice.filters.queue.DurableQueue;
import dev.sluice.redis.QueueAdmin;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.publisher.Mono;

/** The queues of all nodes, and their dead letters. */
final class QueuesApi {
    private static final Logger LOG = LoggerFactory.getLogger(QueuesApi.class);
    private static final int LETTERS_A_PAGE = 50;

    record Queue(String route, long depth, @Nullable String stalledBecause) {}

    record Letter(String id, String route, Instant time, String reason) {}

    record Summary(
            long depth,
            long bytes,
            long outcomeBytes,
            @Nullable String notAcceptingBecause,
            double oldestSeconds,
            long deadLetterCount,
            List<Queue> routes,
            List<Letter> deadLetters) {}

    private static final Summary NO_QUEUE = new Summary(0, 0, 0, null, 0, 0, List.of(), List.of());

    private final Optional<DurableQueue> queues;

    QueuesApi(Optional<DurableQueue> queues) {
        this.queues = queues;
    }

    boolean exists() {
        return queues.isPresent();
    }

    /** With the dead letters that follow the given id, or the first ones. */
    Mono<Summary> summary(Optional<String> after) {
        String from = after.map(id -> "(" + checked(id)).orElse("-");
        return queues.map(queue -> answer(queue.admin()
                        .totals()
                        .thenCombine(
                                queue.admin().deadLetters(from, LETTERS_A_PAGE),
                                (totals, letters) -> summary(totals, letters, queue.enqueueProblem()))))
                .orElse(Mono.just(NO_QUEUE));
    }

    /** Moves a route's backlog to the dead letters. The route need not be in the configuration any more. */
    Mono<Map<String, Object>> abandon(String route) {
        return queues.map(queue -> answer(queue.admin().failRoute(route, "An operator took it out of its queue.")))
                .orElse(Mono.just(0L))
                .map(moved -> {
                    if (moved == 0) {
                        throw new Rejection(HttpResponseStatus.NOT_FOUND, "That route has no queued requests.");
                    }
                    LOG.info(
                            "{} queued request(s) of route '{}' were made dead letters through the admin API",
                            moved,
                            route);
                    return Map.of("route", route, "moved", moved);
                });
    }

    Mono<Map<String, String>> settle(String id, boolean retry) {
        return queues.map(queue -> answer(queue.admin().settle(checked(id), retry)))
                .orElse(Mono.just(QueueAdmin.Settled.NOT_FOUND))
                .map(result -> {
                    if (result == QueueAdmin.Settled.SECRET_UNKNOWN) {
                        throw new Rejection(
                                HttpResponseStatus.CONFLICT,
                                "Add the secret that sealed it to sluice.queue.old-secrets first.");
                    }
                    if (result == QueueAdmin.Settled.NOT_FOUND) {
                        throw new Rejection(HttpResponseStatus.NOT_FOUND, "There is no such dead letter.");
                    }
                    return Map.of("id", id, "state", retry ? "queued" : "discarded");
                });
    }

    private static Summary summary(
            QueueAdmin.Totals totals, List<QueueAdmin.DeadLetter> letters, Optional<String> problem) {
        List<Queue> routes = totals.depths().entrySet().stream()
                .map(each -> new Queue(
                        each.getKey(), each.getValue(), totals.stalls().get(each.getKey())))
                .toList();
        return new Summary(
                routes.stream().mapToLong(Queue::depth).sum(),
                totals.bytes(),
                totals.outcomeBytes(),
                problem.orElse(null),
                totals.oldestMillis() / 1000.0,
                totals.deadLetters(),
                routes,
                letters.stream()
                        .map(letter -> new Letter(
                                letter.id(),
                                letter.route(),
                                Instant.ofEpochMilli(Long.parseLong(letter.id().split("-", 2)[0])),
                                letter.reason()))
                        .toList());
    }

    private static String checked(String id) {
        if (!id.matches("\\d{1,18}-\\d{1,18}")) {
            throw new Rejection(HttpResponseStatus.BAD_REQUEST, "That is not a dead letter's id.");
        }
        return id;
    }

    private static <T> Mono<T> answer(CompletableFuture<T> call) {
        return Mono.fromFuture(call, true)
                .onErrorMap(failure -> new Rejection(HttpResponseStatus.SERVICE_UNAVAILABLE, "Redis is unavailable."));
    }
}
