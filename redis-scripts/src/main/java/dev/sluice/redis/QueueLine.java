package dev.sluice.redis;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.sluice.core.store.Daemons;
import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.RedisException;
import io.lettuce.core.api.StatefulRedisConnection;
import io.netty.channel.EventLoop;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** The queues' own connection, with a thread that opens it. It is dropped when it fails or the primary changes. */
final class QueueLine {
    private final Script script = Script.queue();
    private final Connector connector;
    private final EventLoop loop;
    private final long timeoutMillis;
    private final AtomicReference<@Nullable Session> session = new AtomicReference<>();
    private final ScheduledExecutorService keeper =
            Executors.newSingleThreadScheduledExecutor(Daemons.named("sluice-queue"));

    QueueLine(Connector connector, EventLoop loop, Duration storeTimeout) {
        this.connector = connector;
        this.loop = loop;
        this.timeoutMillis = storeTimeout.toMillis() + 450;
        connector.onPrimaryChanged(this::drop);
        open();
        keeper.scheduleWithFixedDelay(this::open, 100, 100, MILLISECONDS);
    }

    private void open() {
        Session current = session.get();
        if (current == null || !current.isOpen()) {
            try {
                StatefulRedisConnection<byte[], byte[]> connection =
                        connector.connectToPrimaryOf("{queue}".getBytes(UTF_8));
                session.set(new Session(connection, connection.async()));
            } catch (RedisException unreachable) {
                session.set(null);
            }
        }
    }

    CompletableFuture<List<?>> run(byte[][] keys, byte[][] arguments) {
        Session used = session.get();
        if (used == null) {
            return CompletableFuture.failedFuture(new RedisException("Redis is unavailable"));
        }
        CompletableFuture<List<?>> reply = new CompletableFuture<>();
        Future<?> deadline = loop.schedule(
                () -> fail(used, reply, new RedisException("no answer within " + timeoutMillis + " ms")),
                timeoutMillis,
                MILLISECONDS);
        used.<List<?>>run(script, keys, arguments, (value, error) -> {
            deadline.cancel(false);
            if (error == null) {
                reply.complete(value);
            } else {
                fail(used, reply, error);
            }
        });
        return reply;
    }

    void close() {
        keeper.shutdownNow();
        drop();
    }

    private void drop() {
        Session current = session.getAndSet(null);
        if (current != null) {
            current.close();
        }
    }

    /** An error from Redis concerns one call, unless it says that this is no longer the primary. */
    private void fail(Session used, CompletableFuture<?> reply, Throwable error) {
        boolean callOnly = error instanceof RedisCommandExecutionException
                && !String.valueOf(error.getMessage()).matches("(?s).*(READONLY|MOVED).*");
        if (!callOnly && session.compareAndSet(used, null)) {
            used.close();
        }
        reply.completeExceptionally(error);
    }
}
