package dev.sluice.redis;

import dev.sluice.core.api.Limits;
import dev.sluice.core.memory.MemoryStore;
import dev.sluice.core.quota.Quota;
import dev.sluice.core.quota.Rate;
import dev.sluice.core.quota.SlidingWindow;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.MicroClock;
import dev.sluice.core.store.Rule;
import dev.sluice.core.store.Store;
import dev.sluice.redis.failover.FailoverStore;
import dev.sluice.redis.fixture.RedisCluster;
import dev.sluice.redis.fixture.SentinelGroup;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SslOptions;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.List;
import java.util.stream.Stream;

/** Opens stores as a node would. */
final class Stores {
    private static final EventLoopGroup LOOPS =
            new MultiThreadIoEventLoopGroup(2, new DefaultThreadFactory("loop", true), NioIoHandler.newFactory());

    private Stores() {}

    static RedisSettings server(String url) {
        return settings(List.of(RedisURI.create(url)), false, SslOptions.create());
    }

    static RedisSettings cluster(RedisCluster cluster) {
        return settings(
                cluster.addresses().stream()
                        .map(address -> RedisURI.create("redis://" + address))
                        .toList(),
                true,
                SslOptions.create());
    }

    static RedisSettings sentinel(SentinelGroup group) {
        return server(group.url());
    }

    static RedisSettings settings(List<RedisURI> uris, boolean cluster, SslOptions ssl) {
        return new RedisSettings(uris, cluster, ssl, RedisSettings.DEFAULT_PREFIX, RedisSettings.DEFAULT_TIMEOUT, 1);
    }

    static RedisStore open(RedisSettings settings) {
        return open(settings, new RedisClock(null));
    }

    static RedisStore open(RedisSettings settings, MicroClock clock) {
        return open(settings, new RedisClock(clock));
    }

    static RedisStore open(RedisSettings settings, RedisClock clock) {
        RedisStore store = unstarted(settings, clock);
        store.start();
        return store;
    }

    static RedisStore unstarted(RedisSettings settings, RedisClock clock) {
        return new RedisStore(settings, LOOPS.next(), clock, false);
    }

    /** As the Java API opens it. */
    static RedisStore openForService(RedisSettings settings) {
        RedisStore store = RedisStore.forService(settings, LOOPS.next());
        store.start();
        return store;
    }

    static Limits limitsOn(RedisStore service) {
        return new Limits(withFailover(service), LOOPS.next(), () -> {});
    }

    /** The store with its outage policies, as a node uses it. */
    static Store withFailover(RedisStore store) {
        return new FailoverStore(store, new MemoryStore(MicroClock.SYSTEM, 1000));
    }

    /** What is left, by a look that takes nothing. */
    static long remaining(Store store, List<Charge> charges) {
        Charge charge = charges.get(0);
        return store.charge(List.of(new Charge(charge.counter(), charge.rule().withMode(Rule.Mode.PEEK))))
                .join()
                .verdicts()
                .get(0)
                .remaining();
    }

    static RedisConnector connector(RedisSettings settings) {
        return new RedisConnector(settings, LOOPS.next());
    }

    static List<Charge> charge(String key, Quota quota) {
        return List.of(new Charge(CounterId.of(key), Rule.of(quota)));
    }

    static Quota perHour(int count) {
        return new SlidingWindow(Rate.parse(count + "/h"), 60);
    }

    /** Sends the requests all at once. */
    static long admitted(Store store, List<Charge> charges, int requests) {
        return Stream.generate(() -> store.charge(charges)).limit(requests).toList().stream()
                .filter(answer -> answer.join().admitted())
                .count();
    }
}
