package dev.sluice.app.admin;

import dev.sluice.filters.request.Rejection;
import dev.sluice.redis.RedisQueue;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import reactor.core.publisher.Mono;

/** The queues of all nodes, and their dead letters. */
final class QueuesApi {
    private static final int LETTERS_A_PAGE = 50;

    record Queue(String route, long depth, @Nullable String stalledBecause) {}

    record Letter(String id, String route, Instant time, String reason) {}

    record Summary(
            long depth,
            long bytes,
            double oldestSeconds,
            long deadLetterCount,
            List<Queue> routes,
            List<Letter> deadLetters) {}

    private static final Summary NO_QUEUE = new Summary(0, 0, 0, 0, List.of(), List.of());

    private final Optional<RedisQueue> redis;

    QueuesApi(Optional<RedisQueue> redis) {
        this.redis = redis;
    }

    boolean exists() {
        return redis.isPresent();
    }

    /** With the dead letters that follow the given id, or the first ones. */
    Mono<Summary> summary(Optional<String> after) {
        String from = after.map(id -> "(" + checked(id)).orElse("-");
        return redis.map(queue ->
                        answer(queue.totals().thenCombine(queue.letters(from, LETTERS_A_PAGE), QueuesApi::summary)))
                .orElse(Mono.just(NO_QUEUE));
    }

    Mono<Map<String, String>> exhume(String id, boolean retry) {
        return redis.map(queue -> answer(queue.exhume(checked(id), retry)))
                .orElse(Mono.just(false))
                .map(found -> {
                    if (!found) {
                        throw new Rejection(HttpStatus.NOT_FOUND, "There is no such dead letter.");
                    }
                    return Map.of("id", id, "state", retry ? "queued" : "discarded");
                });
    }

    private static Summary summary(RedisQueue.Totals totals, List<RedisQueue.Letter> letters) {
        List<Queue> routes = totals.depths().entrySet().stream()
                .map(each -> new Queue(
                        each.getKey(), each.getValue(), totals.stalls().get(each.getKey())))
                .toList();
        return new Summary(
                routes.stream().mapToLong(Queue::depth).sum(),
                totals.bytes(),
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
            throw new Rejection(HttpStatus.BAD_REQUEST, "That is not a dead letter's id.");
        }
        return id;
    }

    private static <T> Mono<T> answer(CompletableFuture<T> call) {
        return Mono.fromFuture(call, true)
                .onErrorMap(failure -> new Rejection(HttpStatus.SERVICE_UNAVAILABLE, "Redis is unavailable."));
    }
}
