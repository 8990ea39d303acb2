package dev.sluice.redis;

import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.RedisException;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.api.async.RedisAsyncCommands;
import io.netty.channel.EventLoop;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One connection to the server that holds the queues. It closes once the server has said nothing for the store's
 * timeout while calls were waiting, so a backlog of large calls is not taken for a failure. Confined to its loop.
 */
final class QueueConnection {
    /** The server has not run the call, or may run it again without harm, and will soon be able to. */
    static final class TryAgain extends RedisException {
        TryAgain(String reason) {
            super(reason);
        }
    }

    private final StatefulRedisConnection<byte[], byte[]> connection;
    private final RedisConnections session;
    private final EventLoop loop;
    private final PauseAwareClock clock;
    private final Set<CompletableFuture<?>> pending = new HashSet<>();
    private long heardNanos;
    private @Nullable RedisException closedBy;

    QueueConnection(StatefulRedisConnection<byte[], byte[]> connection, EventLoop loop, Duration timeout) {
        this.connection = connection;
        this.session = new RedisConnections(connection, connection.async());
        this.loop = loop;
        this.clock = new PauseAwareClock(loop, timeout, this::checkDeadline);
    }

    boolean isOpen() {
        return closedBy == null && connection.isOpen();
    }

    /** The failure that closed it, unless a new connection can be expected to work. */
    @Nullable
    RedisException failure() {
        return closedBy instanceof TryAgain ? null : closedBy;
    }

    CompletableFuture<List<?>> run(LuaScript script, byte[][] keys, byte[][] arguments) {
        CompletableFuture<List<?>> reply = expectReply();
        if (!reply.isDone()) {
            session.<List<?>>run(script, keys, arguments, (value, error) -> received(reply, value, error));
        }
        return reply;
    }

    <T> CompletableFuture<T> send(Function<RedisAsyncCommands<byte[], byte[]>, CompletionStage<T>> command) {
        CompletableFuture<T> reply = expectReply();
        if (!reply.isDone()) {
            command.apply(connection.async()).whenComplete((value, error) -> received(reply, value, error));
        }
        return reply;
    }

    /** Fails the calls that are waiting. */
    void close(RedisException cause) {
        if (closedBy == null) {
            closedBy = cause;
            session.close();
            List<CompletableFuture<?>> waiting = List.copyOf(pending);
            pending.clear();
            waiting.forEach(reply -> reply.completeExceptionally(cause));
        }
    }

    private <T> CompletableFuture<T> expectReply() {
        if (closedBy != null) {
            return CompletableFuture.failedFuture(closedBy);
        }
        if (pending.isEmpty()) {
            heardNanos = clock.nowNanos();
        }
        CompletableFuture<T> reply = new CompletableFuture<>();
        pending.add(reply);
        clock.run();
        return reply;
    }

    @SuppressWarnings("CollectionUndefinedEquality") // A CompletableFuture equals only itself.
    private <T> void received(CompletableFuture<T> reply, @Nullable T value, @Nullable Throwable error) {
        if (!loop.inEventLoop()) {
            loop.execute(() -> received(reply, value, error));
            return;
        }
        heardNanos = clock.nowNanos();
        String message = error == null ? "" : String.valueOf(error.getMessage());
        if (error == null) {
            reply.complete(value);
        } else if (!(error instanceof RedisCommandExecutionException)
                || message.matches("(?s)(MOVED|UNBLOCKED|.*READONLY) .*")) {
            close(new TryAgain(message));
        } else if (message.matches("(?s)(ASK|TRYAGAIN) .*")) {
            reply.completeExceptionally(new TryAgain("the queues' slot is moving to another shard"));
        } else {
            reply.completeExceptionally(error);
        }
        pending.remove(reply);
    }

    private boolean checkDeadline() {
        if (!pending.isEmpty() && clock.hasRunOutSince(heardNanos)) {
            close(new RedisException("no answer within " + clock.limit().toMillis() + " ms"));
        }
        return !pending.isEmpty();
    }
}
