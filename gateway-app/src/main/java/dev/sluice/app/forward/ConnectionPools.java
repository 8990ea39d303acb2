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
final class ConnectionPools {
    private static final Duration USUAL_EVICTION_INTERVAL = Duration.ofSeconds(10);

    private final UpstreamDialer dialer;
    private final HttpClientProperties.Pool settings;
    private final FastThreadLocal<Map<Origin, ConnectionPool>> pools = new FastThreadLocal<>();
    private final Map<Origin, EventLoop> owners = new ConcurrentHashMap<>();
    private final LoadingCache<Origin, SurplusHistory> histories =
            Caffeine.newBuilder().weakValues().executor(Runnable::run).build(SurplusHistory::new);

    ConnectionPools(UpstreamDialer dialer, HttpClientProperties.Pool settings) {
        this.dialer = dialer;
        this.settings = settings;
    }

    /** The loop that makes the call. A fixed pool lives on one loop, so that its size holds for the whole node. */
    EventLoop loopFor(Origin origin, EventLoop requestLoop) {
        return ConnectionPool.isFixed(origin, settings)
                ? owners.computeIfAbsent(origin, first -> requestLoop)
                : requestLoop;
    }

    /** Call it on the given loop. */
    ConnectionPool of(Origin origin, EventLoop loop) {
        Map<Origin, ConnectionPool> own = pools.getIfExists();
        if (own == null) {
            own = startEvicting(loop);
            pools.set(own);
        }
        ConnectionPool pool = own.get(origin);
        if (pool == null) {
            pool = new ConnectionPool(origin, loop, dialer, settings, requireNonNull(histories.get(origin)));
            own.put(origin, pool);
        }
        return pool;
    }

    private Map<Origin, ConnectionPool> startEvicting(EventLoop loop) {
        Map<Origin, ConnectionPool> own = new HashMap<>();
        long millis = (settings.getEvictionInterval().isZero()
                        ? USUAL_EVICTION_INTERVAL
                        : settings.getEvictionInterval())
                .toMillis();
        loop.scheduleWithFixedDelay(() -> own.values().removeIf(ConnectionPool::evict), millis, millis, MILLISECONDS);
        return own;
    }
}
