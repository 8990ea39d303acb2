package dev.sluice.redis;

import dev.sluice.core.store.Charge;
import dev.sluice.core.store.Counter;
import dev.sluice.core.store.Decision;
import dev.sluice.core.store.Grant;
import dev.sluice.core.store.Receipt;
import dev.sluice.core.store.Store;
import io.netty.channel.EventLoop;
import java.security.SecureRandom;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.function.LongConsumer;

/** Keeps counters in Redis. While Redis is unavailable, charges fail at once. */
public final class RedisStore implements Store, AutoCloseable {
    private final RedisSettings settings;
    private final EventLoop loop;
    private final Connector connector;
    private final Link link;
    private final List<RedisQueue> queues = new CopyOnWriteArrayList<>();
    private final List<Consumer<Counter>> slotListeners = new CopyOnWriteArrayList<>();

    RedisStore(RedisSettings settings, EventLoop loop, RedisClock clock) {

        this.settings = settings;
        this.loop = loop;
        // Lua's numbers hold 53 bits.
        long nodeId = new SecureRandom().nextLong() >>> 11;
        Call.Context context =
                new Call.Context(Script.decide(), new Keys(settings.keyPrefix()), clock, nodeId, this::grant);
        this.connector = new Connector(settings, loop);
        this.link = new Link(
                settings, connector, context, loop, counter -> slotListeners.forEach(each -> each.accept(counter)));
    }

    /**
     * Prepares a store without connecting.
     *
     * @param loop runs the connection and the batching; it must be of the transport that Lettuce prefers here
     */
    public RedisStore(RedisSettings settings, EventLoop loop) {
        this(settings, loop, new RedisClock(null));
    }

    /** Connects, or keeps trying in the background if Redis does not answer. Blocks for a few seconds at most. */
    public void start() {
        link.start();
    }

    @Override
    public CompletableFuture<Decision> charge(List<Charge> charges) {
        return settings.cluster() && charges.size() > 1 ? CrossSlot.charge(charges, this::send) : send(charges);
    }

    @Override
    public void onSlotFreed(Consumer<Counter> listener) {
        slotListeners.add(listener);
    }

    @Override
    public boolean isAvailable() {
        return link.isUp();
    }

    /** The durable queues on the same Redis. They are closed with this store. */
    public RedisQueue queues() {
        RedisQueue queue = new RedisQueue(connector, loop, settings);
        queues.add(queue);
        return queue;
    }

    /** Why Redis is unavailable, if it is. */
    public Optional<String> failure() {
        return link.isUp() ? Optional.empty() : Optional.of(link.cause());
    }

    /** The nodes last seen on this Redis, this one among them. */
    public int nodes() {
        return link.nodes();
    }

    /** Reports each call's round trip, in nanoseconds. */
    public void onLatency(LongConsumer nanos) {
        link.onLatency(nanos);
    }

    @Override
    public void close() {
        queues.forEach(RedisQueue::close);
        link.close();
        connector.close();
    }

    private CompletableFuture<Decision> send(List<Charge> charges) {
        Step.Request request = new Step.Request(charges, new CompletableFuture<>());
        link.submit(request);
        return request.decision();
    }

    private Grant grant(Charge charge, Receipt receipt) {
        if (!charge.rule().takesSlot()) {
            return () -> link.submit(new Step.Refund(charge, receipt));
        }
        link.leases().taken(charge);
        return () -> loop.execute(() -> link.leases().release(charge.counter()));
    }
}
