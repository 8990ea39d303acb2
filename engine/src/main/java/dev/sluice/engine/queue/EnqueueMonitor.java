package dev.sluice.engine.queue;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.sluice.engine.request.LogThrottle;
import dev.sluice.redis.RedisQueue;
import io.netty.channel.EventLoop;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Asks every second whether requests can be stored, and logs each change, so that an operator knows before a caller. */
public final class EnqueueMonitor {
    private static final Logger LOG = LoggerFactory.getLogger(EnqueueMonitor.class);

    private final RedisQueue redis;
    private final EventLoop loop;
    private final LogThrottle repeats = new LogThrottle(Duration.ofMinutes(1));
    private volatile @Nullable String problem;
    private volatile boolean stopped;

    public EnqueueMonitor(RedisQueue redis, EventLoop loop) {
        this.redis = redis;
        this.loop = loop;
    }

    public Optional<String> problem() {
        return Optional.ofNullable(problem);
    }

    /** Completes with the first answer. */
    public CompletableFuture<Boolean> start() {
        if (stopped) {
            return CompletableFuture.completedFuture(true);
        }
        return redis.checkAccepting()
                .handleAsync(
                        (fine, failure) -> {
                            if (failure != null) {
                                failed(failure);
                            } else if (problem != null) {
                                problem = null;
                                LOG.info("Requests can be queued again");
                            }
                            loop.schedule(this::start, 1, SECONDS);
                            return true;
                        },
                        loop);
    }

    public void stop() {
        stopped = true;
    }

    /** Safe on any thread. */
    void failed(Throwable failure) {
        Throwable root = ExceptionUtils.getRootCause(failure);
        String cause = requireNonNullElse(root.getMessage(), root.toString());
        problem = cause;
        if (!stopped && repeats.admits(cause)) {
            LOG.warn("Requests cannot be queued, and get 503 instead ({})", cause);
        }
    }
}
