package dev.sluice.app.forward;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import io.netty.channel.EventLoop;
import io.netty.util.concurrent.FastThreadLocal;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.cloud.gateway.config.HttpClientProperties;

/** Every event loop's pools. A request and its upstream connection share a loop, so nothing changes threads. */
final class Pools {
    private static final Duration USUAL_EVICTION_INTERVAL = Duration.ofSeconds(10);

    private final Dialer dialer;
    private final HttpClientProperties.Pool settings;
    private final FastThreadLocal<Map<Origin, Pool>> pools = new FastThreadLocal<>();
    private final Map<Origin, EventLoop> owners = new ConcurrentHashMap<>();
    private final LoadingCache<Origin, SurplusHistory> histories =
            Caffeine.newBuilder().weakValues().executor(Runnable::run).build(SurplusHistory::new);

    Pools(Dialer dialer, HttpClientProperties.Pool settings) {
        this.dialer = dialer;
        this.settings = settings;
    }

    /** The loop that makes the call. A fixed pool lives on one loop, so that its size holds for the whole node. */
    EventLoop loopFor(Origin origin, EventLoop requestLoop) {
        return Pool.isFixed(origin, settings) ? owners.computeIfAbsent(origin, first -> requestLoop) : requestLoop;
    }

    /** Call it on the given loop. */
    Pool of(Origin origin, EventLoop loop) {
        Map<Origin, Pool> own = pools.getIfExists();
        if (own == null) {
            own = startEvicting(loop);
            pools.set(own);
        }
        Pool pool = own.get(origin);
        if (pool == null) {
            pool = new Pool(origin, loop, dialer, settings, requireNonNull(histories.get(origin)));
            own.put(origin, pool);
        }
        return pool;
    }

    private Map<Origin, Pool> startEvicting(EventLoop loop) {
        Map<Origin, Pool> own = new HashMap<>();
        long millis = (settings.getEvictionInterval().isZero()
                        ? USUAL_EVICTION_INTERVAL
                        : settings.getEvictionInterval())
                .toMillis();
        loop.scheduleWithFixedDelay(() -> own.values().removeIf(Pool::evict), millis, millis, MILLISECONDS);
        return own;
    }
}
