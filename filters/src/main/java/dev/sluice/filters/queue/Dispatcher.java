package dev.sluice.filters.queue;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.sluice.redis.RedisQueue;
import dev.sluice.redis.RedisQueue.Entry;
import io.netty.channel.EventLoop;
import java.time.Duration;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * Takes the queues that are due, and works through each one entry after another. It asks Redis once a second, and
 * sooner when it knows of work, however many queues there are. Confined to its loop.
 */
final class Dispatcher {
    private static final int MAX_QUEUES_AT_ONCE = 64;
    private static final Duration LONGEST_SLEEP = Duration.ofSeconds(1);

    private final RedisQueue redis;
    private final Courier courier;
    private final EventLoop loop;
    private final Set<String> working = new HashSet<>();
    private final CompletableFuture<Void> stopped = new CompletableFuture<>();
    private @Nullable Future<?> alarm;
    private boolean polling;
    private boolean pollAgain;
    private boolean stopping;

    Dispatcher(RedisQueue redis, Courier courier, EventLoop loop) {
        this.redis = redis;
        this.courier = courier;
        this.loop = loop;
    }

    /** Safe on any thread. */
    void wake() {
        loop.execute(this::poll);
    }

    /** Completes when the deliveries under way have ended. */
    CompletableFuture<Void> stop() {
        loop.execute(() -> {
            stopping = true;
            poll();
        });
        return stopped;
    }

    private void poll() {
        if (stopping) {
            if (working.isEmpty()) {
                stopped.complete(null);
            }
            return;
        }
        pollAgain = polling;
        if (polling) {
            return;
        }
        polling = true;
        if (alarm != null) {
            alarm.cancel(false);
        }
        redis.due(MAX_QUEUES_AT_ONCE - working.size())
                .whenCompleteAsync(
                        (due, failure) -> {
                            polling = false;
                            Duration sleep = LONGEST_SLEEP;
                            if (failure == null) {
                                due.queues().stream()
                                        .filter(working::add)
                                        .forEach(queue -> work(queue, redis.take(queue, Courier.LEASE)));
                                sleep = due.next()
                                        .filter(next -> next.compareTo(LONGEST_SLEEP) < 0)
                                        .orElse(LONGEST_SLEEP);
                            }
                            alarm = loop.schedule(
                                    this::poll, pollAgain && failure == null ? 0 : sleep.toMillis() + 1, MILLISECONDS);
                        },
                        loop);
    }

    /** After a failure the lease runs out, and some node takes the entry again. */
    private void work(String queue, CompletableFuture<Optional<Entry>> next) {
        next.whenCompleteAsync(
                (entry, failure) -> {
                    if (failure == null && entry.isPresent() && !stopping) {
                        work(
                                queue,
                                CompletableFuture.completedFuture(entry.get())
                                        .thenCompose(lent -> courier.deliver(lent, loop)));
                    } else if (failure == null && entry.isPresent()) {
                        work(queue, redis.hold(entry.get(), Duration.ZERO, "").thenApply(released -> Optional.empty()));
                    } else {
                        working.remove(queue);
                        if (failure == null || stopping) {
                            poll();
                        }
                    }
                },
                loop);
    }
}
