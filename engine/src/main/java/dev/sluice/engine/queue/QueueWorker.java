package dev.sluice.engine.queue;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.sluice.engine.queue.DeliveryResult.DeadLetter;
import dev.sluice.engine.queue.DeliveryResult.Delivered;
import dev.sluice.engine.queue.DeliveryResult.Postponed;
import dev.sluice.redis.QueueLease;
import dev.sluice.redis.QueueLease.Entry;
import dev.sluice.redis.QueueLease.Range;
import io.netty.channel.EventLoop;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Delivers one queue for one turn. It works on the first {@code parallel} entries, and starts each only when the one
 * before has passed its limits, so they start in order. An entry that waits for a retry keeps its place among them. The
 * turn ends when all of them wait. Confined to its loop.
 */
final class QueueWorker {
    static final Duration LEASE = Duration.ofSeconds(5);

    /** A larger entry takes a second call, once memory has been found for it. */
    private static final long USUAL_ENTRY_BYTES = 8 * 1024;

    private static final long LOOK_AGAIN_MILLIS = 50;
    private static final long RECORD_RETRY_MILLIS = 250;
    private static final int RECORD_TRIES = 40;

    /** What the workers of a node have in common. */
    interface Host {
        EventLoop loop();

        Deliverer.Attempt attempt(Entry entry);

        byte[] seal(DeliveryOutcome outcome);

        /** Returns what gives the room back, or null if there is none. */
        @Nullable
        Runnable reserve(long entryBytes, boolean isQueuesFirst);

        /** Whether a turn that began at this time should end. */
        boolean isTurnOver(long sinceNanos);
    }

    private final QueueLease lease;
    private final Host host;
    private final EventLoop loop;
    private final long sinceNanos = System.nanoTime();
    private final CompletableFuture<Void> ended = new CompletableFuture<>();
    private final Map<String, Long> retryAtNanos = new LinkedHashMap<>();
    private Range unread = Range.ALL;
    private long entryBytes = USUAL_ENTRY_BYTES;
    private int parallel = 1;
    private int inFlight;
    private int unrecorded;
    private boolean starting;
    private boolean ending;
    private long pausedUntilNanos = sinceNanos;
    private @Nullable Future<?> timer;
    private @Nullable Future<?> renewal;

    QueueWorker(QueueLease lease, Host host) {
        this.lease = lease;
        this.host = host;
        this.loop = host.loop();
    }

    /** Completes when the turn has ended. */
    CompletableFuture<Void> run() {
        long millis = LEASE.toMillis() / 3;
        renewal = loop.scheduleAtFixedRate(() -> lease.hold(LEASE), millis, millis, MILLISECONDS);
        startNext();
        return ended;
    }

    private void advance() {
        ending |= host.isTurnOver(sinceNanos);
        if (starting) {
            return;
        }
        if (!ending) {
            startNext();
        } else if (inFlight + unrecorded == 0) {
            release(pausedUntilNanos);
        }
    }

    private void startNext() {
        long now = System.nanoTime();
        String retry = retryAtNanos.entrySet().stream()
                .filter(waiting -> waiting.getValue() - now <= 0)
                .map(Map.Entry::getKey)
                .findFirst()
                .orElse(null);
        if (retry == null && inFlight + retryAtNanos.size() >= parallel) {
            idle();
            return;
        }
        Runnable room = host.reserve(entryBytes, inFlight == 0);
        if (room == null) {
            lookAgainSoon();
            return;
        }
        starting = true;
        lease.next(retry == null ? unread : Range.only(retry), entryBytes)
                .whenCompleteAsync(
                        (next, error) -> {
                            if (!(next instanceof Entry)) {
                                starting = false;
                                room.run();
                            }
                            found(error == null ? next : QueueLease.Nothing.LEASE_LOST, retry, room);
                        },
                        loop);
    }

    private void found(QueueLease.Next next, @Nullable String retry, Runnable room) {
        if (next instanceof QueueLease.TooLarge large) {
            entryBytes = large.bytes();
            advance();
            return;
        }
        retryAtNanos.remove(retry);
        if (next instanceof Entry entry) {
            unread = retry == null ? Range.after(entry.id()) : unread;
            start(entry, room);
        } else if (next instanceof QueueLease.NotDue notDue) {
            unread = retry == null ? Range.after(notDue.id()) : unread;
            retryAtNanos.put(notDue.id(), System.nanoTime() + notDue.delay().toNanos());
            advance();
        } else if (next == QueueLease.Nothing.NO_ENTRY && retry == null) {
            idle();
        } else {
            ending |= next == QueueLease.Nothing.LEASE_LOST;
            advance();
        }
    }

    private void start(Entry entry, Runnable room) {
        Deliverer.Attempt attempt = host.attempt(entry);
        entryBytes = Math.max(USUAL_ENTRY_BYTES, entry.request().remaining());
        parallel = attempt.parallel();
        inFlight++;
        CompletableFuture<?> finished = attempt.result()
                .thenAcceptAsync(
                        result -> {
                            room.run();
                            inFlight--;
                            conclude(entry, result);
                        },
                        loop);
        CompletableFuture.anyOf(attempt.passed(), finished)
                .thenRunAsync(
                        () -> {
                            starting = false;
                            advance();
                        },
                        loop);
    }

    private void conclude(Entry entry, DeliveryResult result) {
        unrecorded++;
        if (result instanceof Delivered delivered) {
            byte[] outcome = host.seal(delivered.outcome());
            record(() -> lease.delivered(entry, outcome), RECORD_TRIES);
        } else if (result instanceof DeliveryResult.Unauthorized refused) {
            byte[] outcome = host.seal(refused.outcome());
            record(() -> lease.refused(entry, outcome, refused.reason()), RECORD_TRIES);
        } else if (result instanceof DeadLetter dead) {
            record(() -> lease.failed(entry, dead.reason()), RECORD_TRIES);
        } else if (result instanceof Postponed later) {
            long due = System.nanoTime() + later.delay().toNanos();
            retryAtNanos.put(entry.id(), due);
            if (later.pausesQueue()) {
                ending = true;
                pausedUntilNanos = due - pausedUntilNanos > 0 ? due : pausedUntilNanos;
            }
            record(() -> lease.postpone(entry, later.delay(), later.reason(), later.history()), RECORD_TRIES);
        }
        advance();
    }

    /** It tries for a while, because an outcome that is not recorded means that the upstream gets the request again. */
    private void record(Supplier<CompletableFuture<?>> call, int tries) {
        call.get()
                .whenCompleteAsync(
                        (done, error) -> {
                            ending |= error != null;
                            if (error != null && tries > 1) {
                                loop.schedule(() -> record(call, tries - 1), RECORD_RETRY_MILLIS, MILLISECONDS);
                            } else if (--unrecorded == 0 && inFlight == 0) {
                                advance();
                            }
                        },
                        loop);
    }

    /** Nothing can start now. */
    private void idle() {
        if (inFlight + unrecorded == 0) {
            long now = System.nanoTime();
            release(now
                    + retryAtNanos.values().stream()
                            .mapToLong(due -> due - now)
                            .min()
                            .orElse(0));
        } else if (inFlight < parallel) {
            lookAgainSoon();
        }
    }

    private void lookAgainSoon() {
        if (timer == null || timer.isDone()) {
            timer = loop.schedule(this::advance, LOOK_AGAIN_MILLIS, MILLISECONDS);
        }
    }

    private void release(long dueNanos) {
        // Nothing is started after this.
        starting = true;
        requireNonNull(renewal).cancel(false);
        lease.hold(Duration.ofNanos(Math.max(0, dueNanos - System.nanoTime())).plusNanos(999_999))
                .whenCompleteAsync((done, error) -> ended.complete(null), loop);
    }
}
