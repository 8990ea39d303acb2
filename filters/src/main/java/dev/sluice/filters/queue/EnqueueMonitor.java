package dev.sluice.filters.queue;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.sluice.filters.request.LogThrottle;
import dev.sluice.redis.RedisQueue;
import io.netty.channel.EventLoop;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.core.NestedExceptionUtils;

/** Asks every second whether requests can be stored, and logs each change, so that an operator knows before a caller. */
final class EnqueueMonitor {
    private static final Logger LOG = LoggerFactory.getLogger(DurableQueue.class);

    private final RedisQueue redis;
    private final EventLoop loop;
    private final LogThrottle repeats = new LogThrottle(Duration.ofMinutes(1));
    private volatile @Nullable String problem;
    private volatile boolean stopped;

    EnqueueMonitor(RedisQueue redis, EventLoop loop) {
        this.redis = redis;
        this.loop = loop;
    }

    Optional<String> problem() {
        return Optional.ofNullable(problem);
    }

    /** Completes with the first answer. */
    CompletableFuture<Boolean> start() {
        if (stopped) {
            return CompletableFuture.completedFuture(true);
        }
        return redis.checkIntake()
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

    void stop() {
        stopped = true;
    }

    /** Safe on any thread. */
    void failed(Throwable failure) {
        Throwable root = NestedExceptionUtils.getMostSpecificCause(failure);
        String cause = requireNonNullElse(root.getMessage(), root.toString());
        problem = cause;
        if (!stopped && repeats.admits(cause)) {
            LOG.warn("Requests cannot be queued, and get 503 instead ({})", cause);
        }
    }
}
