package dev.sluice.redis;

import io.lettuce.core.RedisChannelHandler;
import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.RedisException;
import io.lettuce.core.RedisFuture;
import io.lettuce.core.RedisNoScriptException;
import io.lettuce.core.api.StatefulConnection;
import io.lettuce.core.api.async.RedisAsyncCommands;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One connection's life. Lettuce neither reconnects it nor buffers for it, so no command can be replayed. */
final class RedisConnections {

    private static final Logger LOG = LoggerFactory.getLogger(RedisStore.class);

    private final StatefulConnection<byte[], byte[]> connection;
    private final RedisAsyncCommands<byte[], byte[]> commands;
    private final AtomicInteger replies = new AtomicInteger();
    private final AtomicBoolean askingRefused = new AtomicBoolean();

    RedisConnections(StatefulConnection<byte[], byte[]> connection, RedisAsyncCommands<byte[], byte[]> commands) {
        this.connection = connection;
        this.commands = commands;
    }

    boolean isOpen() {
        return connection.isOpen();
    }

    <T> void run(
            LuaScript script,
            byte[][] keys,
            byte[][] arguments,
            BiConsumer<@Nullable T, @Nullable Throwable> callback) {
        run(script, keys, arguments, () -> {}, callback);
    }

    /** Runs the script by its digest, and then by its source if Redis lacks it. The hook runs before each. */
    <T> void run(
            LuaScript script,
            byte[][] keys,
            byte[][] arguments,
            Runnable beforeSending,
            BiConsumer<@Nullable T, @Nullable Throwable> callback) {
        beforeSending.run();
        this.<T>send(() -> commands.evalsha(script.digest(), script.output(), keys, arguments), (reply, error) -> {
            if (error instanceof RedisNoScriptException) {
                beforeSending.run();
                send(() -> commands.eval(script.source(), script.output(), keys, arguments), callback);
            } else {
                callback.accept(reply, error);
            }
        });
    }

    /** Lets the next command use a slot that this server is still importing. */
    void asking() {
        commands.asking().whenComplete((done, error) -> {
            if (error instanceof RedisCommandExecutionException && askingRefused.compareAndSet(false, true)) {
                LOG.warn(
                        "Redis refused ASKING ({}); keys follow on-store-failure while their slot moves",
                        error.getMessage());
            }
        });
    }

    /** The key's value, or no bytes. By MGET, which the limits' user may run anyway. */
    CompletableFuture<byte[]> get(byte[] key) {
        return counted(commands.mget(key)).thenApply(values -> values.get(0).getValueOrElse(new byte[0]));
    }

    CompletableFuture<String> info(String section) {
        return counted(commands.info(section));
    }

    /** Rises whenever the server answers. */
    int replies() {
        return replies.get();
    }

    private <T> CompletableFuture<T> counted(RedisFuture<T> command) {
        command.whenComplete((reply, error) -> replies.incrementAndGet());
        return command.toCompletableFuture();
    }

    private <T> void send(Supplier<RedisFuture<T>> command, BiConsumer<@Nullable T, @Nullable Throwable> callback) {
        try {
            command.get().whenComplete((reply, error) -> {
                replies.incrementAndGet();
                callback.accept(reply, error);
            });
        } catch (RedisException e) {
            callback.accept(null, e);
        }
    }

    void close() {
        close(connection);
    }

    /** Lettuce closes some broken connections itself, and warns if they are closed again. */
    static void close(StatefulConnection<?, ?> connection) {
        if (!((RedisChannelHandler<?, ?>) connection).isClosed()) {
            connection.closeAsync();
        }
    }
}
