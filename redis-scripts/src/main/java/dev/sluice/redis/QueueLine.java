package dev.sluice.redis;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.RedisException;
import io.netty.channel.EventLoop;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** The queues' own connection. The keeper opens it; it is dropped when it fails or the store's connection does. */
final class QueueLine {
    /** For what a probe cannot notice: a fault of this connection alone, or of the queues' shard of a cluster. */
    private static final long TIMEOUT_SECONDS = 5;

    private static final long SUSPICIOUS_MILLIS = 25;

    private final Script script = Script.queue();
    private final Connector connector;
    private final EventLoop loop;
    private final Runnable probeStore;
    private final AtomicReference<@Nullable Session> session = new AtomicReference<>();
    private volatile boolean wanted;

    /** A slow call has the store's connection probed, so that a frozen Redis is noticed within the store's timeout. */
    QueueLine(Connector connector, EventLoop loop, Runnable probeStore) {
        this.probeStore = probeStore;
        this.connector = connector;
        this.loop = loop;
    }

    void want() {
        wanted = true;
    }

    /** Connects, if it is wanted and has not. Blocks. */
    void open() {
        Session current = session.get();
        if (wanted && (current == null || !current.isOpen())) {
            try {
                session.set(connector.connect());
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
        Future<?> suspicion = loop.schedule(() -> suspect(used, reply), SUSPICIOUS_MILLIS, MILLISECONDS);
        used.<List<?>>run(script, keys, arguments, (value, error) -> {
            suspicion.cancel(false);
            if (error == null) {
                reply.complete(value);
            } else {
                fail(used, reply, error);
            }
        });
        return reply;
    }

    void close() {
        Session current = session.getAndSet(null);
        if (current != null) {
            current.close();
        }
    }

    private void suspect(Session used, CompletableFuture<?> reply) {
        probeStore.run();
        Future<?> deadline = loop.schedule(
                () -> fail(used, reply, new RedisException("no answer within " + TIMEOUT_SECONDS + " s")),
                TIMEOUT_SECONDS,
                SECONDS);
        reply.whenComplete((value, error) -> deadline.cancel(false));
    }

    /** An error from Redis concerns one call, unless it says that this is no longer the primary. */
    private void fail(Session used, CompletableFuture<?> reply, Throwable error) {
        boolean callOnly = error instanceof RedisCommandExecutionException
                && !String.valueOf(error.getMessage()).contains("READONLY");
        if (!callOnly && session.compareAndSet(used, null)) {
            used.close();
        }
        reply.completeExceptionally(error);
    }
}
