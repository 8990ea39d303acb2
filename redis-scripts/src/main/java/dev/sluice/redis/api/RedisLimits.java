package dev.sluice.redis.api;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.sluice.core.api.Limits;
import dev.sluice.core.memory.MemoryStore;
import dev.sluice.core.store.MicroClock;
import dev.sluice.redis.RedisSettings;
import dev.sluice.redis.RedisStore;
import dev.sluice.redis.failover.FailoverStore;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SslOptions;
import io.lettuce.core.resource.DefaultEventLoopGroupProvider;
import io.lettuce.core.resource.EventLoopGroupProvider;
import io.lettuce.core.resource.Transports;
import io.netty.channel.EventLoop;
import java.util.List;

/** Connects {@link Limits} to Redis. While Redis is unavailable, each process keeps to its share in memory. */
public final class RedisLimits {
    private RedisLimits() {}

    /** With the gateway's defaults, to a {@code redis://}, {@code rediss://} or {@code redis-sentinel://} address. */
    public static Limits connect(String url) {
        return connect(new RedisSettings(
                List.of(RedisURI.create(url)),
                false,
                SslOptions.create(),
                RedisSettings.DEFAULT_PREFIX,
                RedisSettings.DEFAULT_TIMEOUT,
                1));
    }

    /** Blocks for a few seconds at most; an absent Redis is found later. */
    public static Limits connect(RedisSettings settings) {
        EventLoopGroupProvider threads = new DefaultEventLoopGroupProvider(1);
        EventLoop loop = threads.allocate(Transports.eventLoopGroupClass()).next();
        RedisStore redis = RedisStore.forService(settings, loop);
        redis.start();
        return new Limits(
                new FailoverStore(redis, new MemoryStore(MicroClock.SYSTEM, FailoverStore.defaultMaxKeys())),
                loop,
                () -> {
                    redis.close();
                    threads.shutdown(0, 1, SECONDS);
                });
    }
}
