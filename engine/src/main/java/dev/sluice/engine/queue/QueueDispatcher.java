package dev.sluice.engine.queue;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.sluice.redis.QueueLease;
import dev.sluice.redis.RedisQueue;
import io.netty.channel.EventLoop;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * Gives each queue that is due to a worker. It asks Redis once a second, and sooner when it knows of work, however many
 * queues there are. While more are due than it has workers, they take turns. Confined to its loop.
 */
public final class QueueDispatcher implements QueueWorker.Host {
    private static final int MAX_WORKERS = 256;

    /** Past this, a queue gets no second request in flight. */
    private static final int MAX_IN_FLIGHT = 500;

    private static final long TURN_NANOS = MILLISECONDS.toNanos(250);
    private static final Duration LONGEST_SLEEP = Duration.ofSeconds(1);

    private final RedisQueue redis;
    private final Deliverer deliverer;
    private final QueueCipher cipher;
    private final EventLoop loop;
    private final DeliveryMemory memory = new DeliveryMemory();
    private final Set<String> working = new HashSet<>();
    private final CompletableFuture<Void> stopped = new CompletableFuture<>();
    private @Nullable Future<?> alarm;
    private int inFlight;
    private boolean othersWait;
    private boolean polling;
    private boolean pollAgain;
    private boolean stopping;

    public QueueDispatcher(RedisQueue redis, Deliverer deliverer, QueueCipher cipher, EventLoop loop) {
        this.redis = redis;
        this.deliverer = deliverer;
        this.cipher = cipher;
        this.loop = loop;
    }

    /** Safe on any thread. */
    public void wake() {
        loop.execute(this::poll);
    }

    /** Completes when the deliveries under way have ended. */
    public CompletableFuture<Void> stop() {
        loop.execute(() -> {
            stopping = true;
            poll();
        });
        return stopped;
    }

    @Override
    public EventLoop loop() {
        return loop;
    }

    @Override
    public Deliverer.Attempt attempt(QueueLease.Entry entry) {
        return deliverer.attempt(entry, loop);
    }

    @Override
    public byte[] seal(DeliveryOutcome outcome) {
        return cipher.seal(outcome);
    }

    @Override
    public @Nullable Runnable reserve(long entryBytes, boolean isQueuesFirst) {
        Runnable bytes = isQueuesFirst || inFlight < MAX_IN_FLIGHT ? memory.reserve(entryBytes) : null;
        if (bytes == null) {
            return null;
        }
        inFlight++;
        return () -> {
            inFlight--;
            bytes.run();
        };
    }

    @Override
    public boolean isTurnOver(long sinceNanos) {
        return stopping || (othersWait && System.nanoTime() - sinceNanos > TURN_NANOS);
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
        // One more than there is room for, to learn whether any must wait.
        redis.due(MAX_WORKERS - working.size() + 1)
                .whenCompleteAsync(
                        (due, failure) -> {
                            polling = false;
                            Duration sleep = failure == null ? dispatch(due) : LONGEST_SLEEP;
                            alarm = loop.schedule(
                                    this::poll, pollAgain && failure == null ? 0 : sleep.toMillis() + 1, MILLISECONDS);
                        },
                        loop);
    }

    /** Returns the time until more may be due. */
    private Duration dispatch(RedisQueue.Due due) {
        othersWait = false;
        for (String queue : due.queues()) {
            if (stopping || working.size() >= MAX_WORKERS) {
                othersWait = true;
            } else if (working.add(queue)) {
                work(queue);
            }
        }
        return due.next().filter(next -> next.compareTo(LONGEST_SLEEP) < 0).orElse(LONGEST_SLEEP);
    }

    private void work(String queue) {
        redis.take(queue, QueueWorker.LEASE)
                .thenComposeAsync(
                        lease -> lease.map(held -> new QueueWorker(held, this).run())
                                .orElseGet(() -> CompletableFuture.completedFuture(null)),
                        loop)
                .whenCompleteAsync(
                        (done, failure) -> {
                            working.remove(queue);
                            if (failure == null || stopping) {
                                poll();
                            }
                        },
                        loop);
    }
}
