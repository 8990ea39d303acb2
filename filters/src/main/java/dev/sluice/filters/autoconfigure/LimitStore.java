package dev.sluice.filters.autoconfigure;

import dev.sluice.core.memory.MemoryStore;
import dev.sluice.core.store.MicroClock;
import dev.sluice.core.store.Store;
import dev.sluice.filters.request.ServerLoops;
import dev.sluice.redis.RedisSettings;
import dev.sluice.redis.RedisStore;
import dev.sluice.redis.failover.FailoverStore;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.context.SmartLifecycle;

/** The store that the configuration asks for: Redis if any {@code spring.data.redis.*} key is set, else memory. */
public final class LimitStore implements SmartLifecycle {
    private static final Logger LOG = LoggerFactory.getLogger(LimitStore.class);

    private final @Nullable RedisStore redis;
    private final Store store;
    private volatile boolean running;

    LimitStore(@Nullable RedisSettings shared, Optional<Integer> maxLocalKeys) {
        int fitting = shared == null ? MemoryStore.defaultMaxKeys() : FailoverStore.defaultMaxKeys();
        MemoryStore local = new MemoryStore(MicroClock.SYSTEM, maxLocalKeys.orElse(fitting));
        this.redis = shared == null ? null : new RedisStore(shared, ServerLoops.next());
        this.store = redis == null ? local : new FailoverStore(redis, local);
    }

    public Store store() {
        return store;
    }

    public Optional<RedisStore> redis() {
        return Optional.ofNullable(redis);
    }

    @Override
    public void start() {
        running = true;
        redis().ifPresentOrElse(
                        RedisStore::start,
                        () -> LOG.info("No Redis is configured; limits are kept in this node's memory"));
    }

    @Override
    public void stop() {
        running = false;
        redis().ifPresent(RedisStore::close);
    }

    @Override
    public boolean isRunning() {
        return running;
    }

    /** Starts before the server and stops after it has drained, while the event loops (phase 0) still run. */
    @Override
    public int getPhase() {
        return 1;
    }
}
