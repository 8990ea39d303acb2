package dev.sluice.redis;

import io.lettuce.core.RedisChannelHandler;
import io.lettuce.core.RedisException;
import io.lettuce.core.RedisFuture;
import io.lettuce.core.RedisNoScriptException;
import io.lettuce.core.api.StatefulConnection;
import io.lettuce.core.api.async.RedisScriptingAsyncCommands;
import io.lettuce.core.cluster.api.StatefulRedisClusterConnection;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One connection's life. Lettuce neither reconnects it nor buffers for it, so no command can be replayed. */
final class Session {

    private final StatefulConnection<byte[], byte[]> connection;
    private final RedisScriptingAsyncCommands<byte[], byte[]> scripts;

    Session(StatefulConnection<byte[], byte[]> connection, RedisScriptingAsyncCommands<byte[], byte[]> scripts) {
        this.connection = connection;
        this.scripts = scripts;
    }

    boolean isCluster() {
        return connection instanceof StatefulRedisClusterConnection;
    }

    boolean isOpen() {
        return connection.isOpen();
    }

    <T> void run(
            Script script, byte[][] keys, byte[][] arguments, BiConsumer<@Nullable T, @Nullable Throwable> callback) {
        Session.<T>send(() -> scripts.evalsha(script.digest(), script.output(), keys, arguments), (reply, error) -> {
            if (error instanceof RedisNoScriptException) {
                send(() -> scripts.eval(script.source(), script.output(), keys, arguments), callback);
            } else {
                callback.accept(reply, error);
            }
        });
    }

    private static <T> void send(
            Supplier<RedisFuture<T>> command, BiConsumer<@Nullable T, @Nullable Throwable> callback) {
        try {
            command.get().whenComplete(callback);
        } catch (RedisException e) {
            // A cluster without a node for the slot throws instead of failing the future.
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
