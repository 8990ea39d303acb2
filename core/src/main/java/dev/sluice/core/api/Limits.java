package dev.sluice.core.api;

import dev.sluice.core.admission.Limiter;
import dev.sluice.core.admission.WaitingRoom;
import dev.sluice.core.memory.MemoryStore;
import dev.sluice.core.quota.Quota;
import dev.sluice.core.quota.RateQuota;
import dev.sluice.core.quota.Slots;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.DaemonThreads;
import dev.sluice.core.store.MicroClock;
import dev.sluice.core.store.Rule;
import dev.sluice.core.store.Store;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;

/** Makes named limits on one store. It and they are thread-safe, and meant to live as long as the service. */
public final class Limits implements AutoCloseable {

    private final Store store;
    private final Limiter limiter;
    private final ScheduledExecutorService loop;
    private final Runnable closing;
    private final PendingPermits requests = new PendingPermits();

    /** The loop must be a single thread. Asynchronous results complete on it. */
    public Limits(Store store, ScheduledExecutorService loop, Runnable closing) {
        this.store = store;
        this.limiter = new Limiter(store);
        this.loop = loop;
        this.closing = closing;
    }

    /** Limits for this process alone. */
    public static Limits inMemory() {
        ScheduledThreadPoolExecutor loop = new ScheduledThreadPoolExecutor(
                1, DaemonThreads.named("sluice-limits"), new ThreadPoolExecutor.DiscardPolicy());
        loop.setRemoveOnCancelPolicy(true);
        return new Limits(new MemoryStore(MicroClock.SYSTEM, MemoryStore.defaultMaxKeys()), loop, loop::shutdownNow);
    }

    /**
     * A rate limit. It shares its counters with a gateway's {@code shared: true} limit of the same name, key, algorithm
     * and period.
     *
     * @param key what the values stand for, as the gateway spells it: {@code user}, {@code header:x-api-key} and so on
     */
    public NamedLimit rate(String name, String key, RateQuota quota) {
        return limit(name, key, quota);
    }

    /** A concurrency limit, whose permits must be closed. Slots of a process that dies return within ten seconds. */
    public NamedLimit slots(String name, String key, int max) {
        return limit(name, key, new Slots(max, Slots.DEFAULT_LEASE_MICROS));
    }

    /** Refuses those who wait. From then on, asking for a permit throws {@link IllegalStateException}. */
    @Override
    public void close() {
        if (requests.close()) {
            closing.run();
        }
    }

    private NamedLimit limit(String name, String key, Quota quota) {
        requests.requireOpen();
        CounterId identity = CounterId.ofLimit(CounterId.SHARED, name, key, quota);
        store.register(identity);
        return new NamedLimit(
                identity,
                Rule.of(quota),
                new WaitingRoom(WaitingRoom.DEFAULT_SIZE),
                new NamedLimit.Backend(store, limiter, loop, requests));
    }
}
