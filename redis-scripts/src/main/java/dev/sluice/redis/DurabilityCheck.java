package dev.sluice.redis;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.lettuce.core.RedisException;
import io.netty.channel.EventLoop;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Says when a write would survive the loss of the primary's process: every replica has acknowledged it or, where there
 * is none, it is in the append-only file. Writes that arrive during one check share the next. Confined to its loop.
 */
final class DurabilityCheck {
    private static final long INFO_MAX_AGE_NANOS = SECONDS.toNanos(1);
    private static final long RECHECK_MILLIS = 2;
    private static final int MAX_RECHECKS = 50;
    private static final long CONFIRM_WITHIN_NANOS = SECONDS.toNanos(10);
    private static final String OR_TRIALS = "; for trials, sluice.queue.durability: none turns this check off";

    private record Reading(QueueConnection connection, PrimaryInfo info, OptionalInt replicas, long atNanos) {}

    private record Write(QueueConnection connection, CompletableFuture<Boolean> confirmed, long deadlineNanos) {}

    private final RedisConnector connector;
    private final Executor blockingThread;
    private final EventLoop loop;
    private final long waitMillis;
    private final ReplicaCount replicas = new ReplicaCount();
    private final List<Write> unconfirmed = new ArrayList<>();
    private @Nullable Reading latest;
    private @Nullable CompletableFuture<Reading> reading;
    private boolean confirming;
    private boolean sawReplicas;

    DurabilityCheck(RedisConnector connector, Executor blockingThread, EventLoop loop, Duration timeout) {
        this.connector = connector;
        this.blockingThread = blockingThread;
        this.loop = loop;
        // WAIT keeps the connection silent, which must not look like a server that has frozen.
        this.waitMillis = Math.max(1, Math.min(100, timeout.toMillis() / 4));
    }

    /** The server's info, if it can keep a write. Otherwise it fails with the setting to change. */
    CompletableFuture<PrimaryInfo> check(QueueConnection connection) {
        return requirement(connection).thenApply(Reading::info);
    }

    /** Completes once all that this connection has written so far is safe, with whether a replica has it. */
    CompletableFuture<Boolean> confirm(QueueConnection connection) {
        Write write = new Write(connection, new CompletableFuture<>(), System.nanoTime() + CONFIRM_WITHIN_NANOS);
        unconfirmed.add(write);
        if (!confirming) {
            confirming = true;
            loop.execute(this::confirmNext);
        }
        return write.confirmed();
    }

    /** Whether a replica that is away could come back and be promoted. */
    boolean mayHaveAbsentReplicas() {
        return connector.usesSentinel() || sawReplicas;
    }

    private void confirmNext() {
        confirming = !unconfirmed.isEmpty();
        if (!confirming) {
            return;
        }
        QueueConnection connection = unconfirmed.get(0).connection();
        List<Write> group = unconfirmed.stream()
                .filter(write -> write.connection() == connection)
                .toList();
        unconfirmed.removeIf(write -> write.connection() == connection);
        CompletableFuture<Reading> basis = requirement(connection);
        basis.thenCompose(this::isSafe)
                .whenCompleteAsync(
                        (safe, error) -> {
                            if (error == null && safe) {
                                boolean replicated = basis.join().replicas().orElseThrow() > 0;
                                group.forEach(write -> write.confirmed().complete(replicated));
                            } else {
                                group.forEach(write -> retryOrFail(write, error));
                            }
                            confirmNext();
                        },
                        loop);
    }

    private void retryOrFail(Write write, @Nullable Throwable error) {
        if (error != null || System.nanoTime() - write.deadlineNanos() > 0) {
            write.confirmed()
                    .completeExceptionally(requireNonNullElse(
                            error, new RedisException("a replica or the append-only file has not taken the write")));
        } else {
            unconfirmed.add(write);
        }
    }

    private CompletableFuture<Boolean> isSafe(Reading state) {
        int required = state.replicas().orElseThrow();
        QueueConnection connection = state.connection();
        CompletableFuture<Boolean> safe = required > 0
                ? connection
                        .send(redis -> redis.waitForReplication(required, waitMillis))
                        .thenApply(acknowledged -> acknowledged >= required)
                : persistence(connection).thenCompose(first -> isAppended(connection, first, first, MAX_RECHECKS));
        return safe.thenCompose(yes ->
                yes ? CompletableFuture.completedFuture(true) : read(connection).thenApply(fresh -> false));
    }

    /** Redis appends all that it has held back at once, so any growth of the file covers the write. */
    private CompletableFuture<Boolean> isAppended(
            QueueConnection connection, PrimaryInfo first, PrimaryInfo current, int rechecks) {
        boolean appended = !current.isStartingFile()
                && (current.unappendedBytes() == 0 || current.appendedBytes() != first.appendedBytes());
        if (appended || !current.appendsToFile() || rechecks == 0) {
            return CompletableFuture.completedFuture(appended && current.appendsToFile());
        }
        Executor soon = task -> loop.schedule(task, rechecks == MAX_RECHECKS ? 0 : RECHECK_MILLIS, MILLISECONDS);
        return CompletableFuture.completedFuture(connection)
                .thenComposeAsync(DurabilityCheck::persistence, soon)
                .thenCompose(next -> isAppended(connection, first, next, rechecks - 1));
    }

    private static CompletableFuture<PrimaryInfo> persistence(QueueConnection connection) {
        return connection.send(redis -> redis.info("persistence")).thenApply(PrimaryInfo::parse);
    }

    private CompletableFuture<Reading> requirement(QueueConnection connection) {
        Reading known = latest;
        boolean usable = known != null
                && known.connection() == connection
                && known.replicas().isPresent()
                && System.nanoTime() - known.atNanos() < INFO_MAX_AGE_NANOS;
        return (usable ? CompletableFuture.completedFuture(requireNonNull(known)) : read(connection))
                .thenApply(state -> {
                    if (state.connection() != connection || state.replicas().isEmpty()) {
                        throw new QueueConnection.TryAgain("the Sentinels do not agree on the primary");
                    }
                    requireSafeSettings(state);
                    sawReplicas |= state.replicas().orElseThrow() > 0;
                    return state;
                });
    }

    private static void requireSafeSettings(Reading state) {
        PrimaryInfo info = state.info();
        if (info.isReplica()) {
            QueueConnection.TryAgain demoted = new QueueConnection.TryAgain("the server is a read-only replica");
            state.connection().close(demoted);
            throw demoted;
        }
        if (info.evictionPolicy().startsWith("allkeys-")) {
            throw new RedisException("Redis may evict them under maxmemory-policy " + info.evictionPolicy()
                    + ": set it to noeviction" + OR_TRIALS);
        }
        if (state.replicas().orElseThrow() == 0 && !info.appendsToFile()) {
            throw new RedisException(
                    "Redis would lose them if it stopped: set appendonly yes, or give it a replica" + OR_TRIALS);
        }
    }

    private CompletableFuture<Reading> read(QueueConnection connection) {
        if (reading == null) {
            reading = connection
                    .send(redis -> redis.info())
                    .thenApply(PrimaryInfo::parse)
                    .thenCompose(info -> count(info)
                            .thenApply(required -> new Reading(connection, info, required, System.nanoTime())))
                    .whenCompleteAsync(
                            (state, error) -> {
                                latest = state;
                                reading = null;
                            },
                            loop);
        }
        return reading;
    }

    private CompletableFuture<OptionalInt> count(PrimaryInfo info) {
        if (!connector.usesSentinel() || replicas.isComplete(info)) {
            return CompletableFuture.completedFuture(replicas.update(info, null, System.nanoTime()));
        }
        return CompletableFuture.supplyAsync(connector::isPrimarySettled, blockingThread)
                .thenApplyAsync(settled -> replicas.update(info, settled, System.nanoTime()), loop);
    }
}
