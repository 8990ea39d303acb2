package dev.sluice.redis;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.lettuce.core.RedisException;
import io.netty.channel.EventLoop;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one {@link QueueConnection} open, and carries calls over a failover or a slot's migration by making them again.
 * While Redis cannot be reached, calls fail at once.
 */
final class QueueConnector {
    /** Calls outlive clients that hang up, so the bound on connections does not bound them. */
    private static final int MAX_CALLS = 10_000;

    private static final long RETRY_MILLIS = 50;
    private static final long RETRY_FOR_NANOS = SECONDS.toNanos(10);
    private static final long REDIAL_NANOS = MILLISECONDS.toNanos(100);

    private final Semaphore room = new Semaphore(MAX_CALLS);
    private final Supplier<QueueConnection> dial;
    private final Executor dialThread;
    private final EventLoop loop;
    private volatile boolean closed;
    private @Nullable QueueConnection connection;
    private @Nullable CompletableFuture<QueueConnection> dialling;
    private @Nullable Throwable failure;
    private long dialledNanos = System.nanoTime() - REDIAL_NANOS;

    /** Dialling blocks, so it runs on the given thread. */
    QueueConnector(Supplier<QueueConnection> dial, Executor dialThread, EventLoop loop) {
        this.dial = dial;
        this.dialThread = dialThread;
        this.loop = loop;
    }

    /** Safe on any thread. The call runs on the loop, and must do no harm if it runs twice. */
    <T> CompletableFuture<T> call(Function<QueueConnection, CompletableFuture<T>> call) {
        if (closed) {
            return CompletableFuture.failedFuture(new RedisException("the node is stopping"));
        }
        if (!room.tryAcquire()) {
            return CompletableFuture.failedFuture(new RedisException(MAX_CALLS + " calls are waiting for Redis"));
        }
        CompletableFuture<T> result = new CompletableFuture<>();
        result.whenComplete((value, error) -> room.release());
        long deadlineNanos = System.nanoTime() + RETRY_FOR_NANOS;
        loop.execute(() -> attempt(call, result, deadlineNanos));
        return result;
    }

    /** Later calls leave the loop alone, since it ends only once it has been quiet for a while. */
    void close() {
        closed = true;
    }

    /** Safe on any thread. Calls under way are made again, on a new connection. */
    void disconnect() {
        loop.execute(() -> {
            Consumer<QueueConnection> close = old -> old.close(new QueueConnection.TryAgain("the primary has changed"));
            if (dialling != null) {
                dialling.thenAccept(close);
            } else if (connection != null) {
                close.accept(connection);
            }
        });
    }

    private <T> void attempt(
            Function<QueueConnection, CompletableFuture<T>> call, CompletableFuture<T> result, long deadlineNanos) {
        open().thenCompose(call).whenComplete((value, error) -> {
            Throwable cause = error instanceof CompletionException ? error.getCause() : error;
            if (cause == null) {
                result.complete(value);
            } else if (cause instanceof QueueConnection.TryAgain && System.nanoTime() - deadlineNanos < 0) {
                loop.schedule(() -> attempt(call, result, deadlineNanos), RETRY_MILLIS, MILLISECONDS);
            } else {
                result.completeExceptionally(cause);
            }
        });
    }

    private CompletableFuture<QueueConnection> open() {
        if (connection != null && connection.isOpen()) {
            return CompletableFuture.completedFuture(connection);
        }
        if (connection != null) {
            connection.close(new QueueConnection.TryAgain("the connection has closed"));
            failure = connection.failure();
            connection = null;
        }
        if (dialling == null && (failure == null || System.nanoTime() - dialledNanos >= REDIAL_NANOS)) {
            dialling = CompletableFuture.supplyAsync(dial, dialThread).whenCompleteAsync(this::dialled, loop);
        }
        return failure == null ? requireNonNull(dialling) : CompletableFuture.failedFuture(failure);
    }

    private void dialled(@Nullable QueueConnection opened, @Nullable Throwable error) {
        dialling = null;
        dialledNanos = System.nanoTime();
        connection = opened;
        failure = error;
    }
}
