package dev.sluice.redis;

import dev.sluice.core.memory.UsageLog.Usage;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.Decision;
import dev.sluice.core.store.Grant;
import dev.sluice.core.store.RefundReceipt;
import dev.sluice.core.store.Store;
import io.netty.channel.EventLoop;
import java.security.SecureRandom;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.function.LongConsumer;

/** Keeps counters in Redis. While a shard is unavailable, charges to it fail at once. */
public final class RedisStore implements Store, AutoCloseable {
    private final RedisSettings settings;
    private final EventLoop loop;
    private final RedisClock clock;
    private final RedisConnector connector;
    private final StoreMaintenance maintenance;
    private final ShardTable shards;
    private final List<RedisQueue> queues = new CopyOnWriteArrayList<>();
    private final List<Consumer<CounterId>> slotListeners = new CopyOnWriteArrayList<>();
    private volatile boolean closed;

    RedisStore(RedisSettings settings, EventLoop loop, RedisClock clock, boolean isService) {
        this.settings = settings;
        this.loop = loop;
        this.clock = clock;
        // Lua's numbers hold 53 bits.
        long nodeId = new SecureRandom().nextLong() >>> 11;
        ScriptCall.Context context = new ScriptCall.Context(
                LuaScript.decide(), new RedisKeys(settings.keyPrefix()), clock, nodeId, this::grant);
        this.connector = new RedisConnector(settings, loop);
        this.maintenance = new StoreMaintenance(
                settings,
                connector,
                context,
                loop,
                isService,
                counter -> slotListeners.forEach(each -> each.accept(counter)));
        this.shards = maintenance.connections.shards();
    }

    /**
     * Prepares a gateway's store without connecting.
     *
     * @param loop runs the connection and the batching; it must be of the transport that Lettuce prefers here
     */
    public RedisStore(RedisSettings settings, EventLoop loop) {
        this(settings, loop, new RedisClock(null), false);
    }

    /** As the constructor, for a process that takes a share only of the limits that it {@link #register}s. */
    public static RedisStore forService(RedisSettings settings, EventLoop loop) {
        return new RedisStore(settings, loop, new RedisClock(null), true);
    }

    /** Connects, or keeps trying in the background if Redis does not answer. Blocks for a few seconds at most. */
    public void start() {
        maintenance.start();
    }

    @Override
    public CompletableFuture<Decision> charge(List<Charge> charges) {
        return spansSlots(charges) ? CrossShardCharge.charge(charges, this::send) : send(charges);
    }

    /** Whether the charges need more than one call, each of which may fail alone. */
    public boolean spansSlots(List<Charge> charges) {
        for (int i = 1; i < charges.size() && shards.oneSlotToACall(); i++) {
            if (charges.get(i).counter().tag() != charges.get(0).counter().tag()) {
                return true;
            }
        }
        return false;
    }

    /** Counts units that were granted earlier without Redis, unless their window has ended since. */
    public CompletableFuture<Boolean> chargeLate(Usage usage) {
        ScriptOperation.Late late = new ScriptOperation.Late(usage, new CompletableFuture<>());
        submit(late);
        return late.done();
    }

    /** Counts a slot that was granted without Redis as this node's, from Redis's return until it is given back. */
    public Grant holdSlot(Charge charge) {
        onLoop(() -> maintenance.leases.taken(charge));
        return () -> release(charge);
    }

    @Override
    public void onSlotFreed(Consumer<CounterId> listener) {
        slotListeners.add(listener);
    }

    @Override
    public boolean isAvailable() {
        return shards.areUp();
    }

    @Override
    public boolean isAvailable(CounterId counter) {
        return !shards.of(counter.tag()).isDown();
    }

    @Override
    public void register(CounterId limit) {
        maintenance.services.register(limit);
    }

    /** Runs the task on a thread that may block: whenever a shard comes into use, and every second. */
    public void whileConnected(Runnable task) {
        maintenance.whileConnected(task);
    }

    /** The durable queues on the same Redis. They are closed with this store. */
    public RedisQueue queues(RedisQueue.Options options) {
        RedisQueue queue = new RedisQueue(connector, loop, settings, options);
        queues.add(queue);
        return queue;
    }

    /** Why Redis is unavailable, if it is. In a cluster it names each shard that is down. */
    public Optional<String> failure() {
        return Optional.of(maintenance.connections.cause()).filter(cause -> !cause.isEmpty());
    }

    /** Says so if Redis may evict counters. */
    public Optional<String> evictionRisk() {
        return maintenance.eviction.risk();
    }

    /** Says so if Redis will not tell whether it may evict counters. */
    public Optional<String> evictionUnknown() {
        return maintenance.eviction.refusal();
    }

    /** The gateways last seen on this Redis. */
    public int nodes() {
        return maintenance.nodeCounter.nodes();
    }

    /** The processes last seen that use the counter's limit, this one among them. */
    public int sharers(CounterId counter) {
        return Math.max(1, nodes() + maintenance.services.users(counter));
    }

    /** Redis's time, as well as this node knows it. */
    public long nowMicros() {
        long imposed = clock.imposedMicros();
        return imposed == 0 ? clock.estimateMicros() : imposed;
    }

    /** Reports each call's round trip, in nanoseconds. */
    public void onLatency(LongConsumer nanos) {
        maintenance.connections.onLatency(nanos);
    }

    @Override
    public void close() {
        if (!closed) {
            queues.forEach(RedisQueue::close);
            maintenance.close();
            closed = true;
            connector.close();
        }
    }

    private CompletableFuture<Decision> send(List<Charge> charges) {
        ScriptOperation.Request request = new ScriptOperation.Request(charges, new CompletableFuture<>());
        submit(request);
        return request.decision();
    }

    private void submit(ScriptOperation step) {
        Throwable failure = shards.of(step.tag()).failure;
        if (failure == null) {
            maintenance.batcher.submit(step);
        } else {
            step.fail(failure);
        }
    }

    private Grant grant(Charge charge, RefundReceipt receipt) {
        if (!charge.rule().takesSlot()) {
            return () -> submit(new ScriptOperation.Refund(charge, receipt));
        }
        maintenance.leases.taken(charge);
        return () -> release(charge);
    }

    private void release(Charge charge) {
        onLoop(() -> maintenance.leases.release(charge.counter()));
    }

    /** A permit may be closed after its store, whose loop may have ended. */
    private void onLoop(Runnable task) {
        if (!closed) {
            loop.execute(task);
        }
    }
}
