package dev.sluice.redis;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.DaemonThreads;
import io.netty.channel.EventLoop;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Starts and stops a store's parts, and times what they do between requests. */
final class StoreMaintenance {
    private static final Logger LOG = LoggerFactory.getLogger(RedisStore.class);
    private static final long TICK_MILLIS = 100;
    private static final int TICKS_PER_HEARTBEAT = 10;
    private static final int TICKS_PER_EVICTION_CHECK = 30;

    final RedisConnectionManager connections;
    final CallBatcher batcher;
    final SlotLeases leases;
    final NodeCounter nodeCounter;
    final ApiProcessRegistry services;
    final EvictionCheck eviction;

    private final EventLoop loop;
    private final FreedSlotListener freedSlots;
    private final BackgroundTask passwords;
    private final List<BackgroundTask> whileConnected = new CopyOnWriteArrayList<>();
    /** A thread for each task that blocks, so that a frozen shard delays no other. */
    private final ExecutorService workers = new ThreadPoolExecutor(
            0,
            Integer.MAX_VALUE,
            30,
            SECONDS,
            new SynchronousQueue<>(),
            DaemonThreads.named("sluice-redis"),
            new ThreadPoolExecutor.DiscardPolicy());

    private volatile @Nullable Future<?> timer;
    private long ticks;

    StoreMaintenance(
            RedisSettings settings,
            RedisConnector connector,
            ScriptCall.Context context,
            EventLoop loop,
            boolean isService,
            Consumer<CounterId> slotFreed) {
        this.loop = loop;
        this.connections = new RedisConnectionManager(settings, connector, context, loop, workers, this::connected);
        ShardTable shards = connections.shards();
        this.batcher = new CallBatcher(shards, connections.sender(), loop);
        this.leases = new SlotLeases(batcher::submit, slotFreed);
        this.nodeCounter = new NodeCounter(shards, batcher::submit, settings.expectedNodes() - (isService ? 1 : 0));
        this.services = new ApiProcessRegistry(shards, context.keys(), context.nodeId(), isService);
        this.eviction = new EvictionCheck(shards);
        this.freedSlots = new FreedSlotListener(connector, shards, context.keys(), slotFreed);
        this.passwords = new BackgroundTask(workers, connector::reloadPasswords);
        whileConnected(freedSlots::listen);
    }

    /** Runs the task on a thread that may block: whenever a shard comes into use, and every second. */
    void whileConnected(Runnable task) {
        whileConnected.add(new BackgroundTask(workers, task));
    }

    /** Blocks until the first attempts to connect have ended, and this node knows of the others. */
    void start() {
        connections.start();
        freedSlots.listen();
        awaitBriefly(CompletableFuture.supplyAsync(() -> CompletableFuture.allOf(heartbeat(), eviction.run()), loop)
                .thenCompose(answers -> answers));
        if (connections.shards().areUp()) {
            logAvailable();
        }
        timer = loop.scheduleWithFixedDelay(this::tick, TICK_MILLIS, TICK_MILLIS, MILLISECONDS);
    }

    /** Blocks for a second at most. */
    void close() {
        Future<?> running = timer;
        timer = null;
        if (running != null) {
            running.cancel(false);
        }
        // Sent from the loop, so that it follows every release that is already on its way.
        awaitBriefly(CompletableFuture.supplyAsync(() -> nodeCounter.heartbeat(false), loop)
                .thenCompose(farewell -> farewell)
                .whenCompleteAsync((done, failure) -> connections.close(), loop));
        workers.shutdownNow();
    }

    private static void awaitBriefly(CompletableFuture<?> work) {
        work.handle((done, failure) -> true)
                .completeOnTimeout(false, 1, SECONDS)
                .join();
    }

    private void tick() {
        connections.tick(++ticks);
        leases.renewDue();
        if (ticks % TICKS_PER_HEARTBEAT == 0) {
            heartbeat();
            passwords.request();
            whileConnected.forEach(BackgroundTask::request);
        }
        if (ticks % TICKS_PER_EVICTION_CHECK == 0) {
            eviction.run();
        }
    }

    private CompletableFuture<?> heartbeat() {
        return CompletableFuture.allOf(nodeCounter.heartbeat(services.isNode()), services.exchange(nodeCounter.tags()))
                .whenCompleteAsync(
                        (done, failure) -> {
                            if (connections.hasRecovered()) {
                                logAvailable();
                            }
                        },
                        loop);
    }

    private void connected() {
        if (timer != null) {
            leases.renewAll();
            heartbeat();
            eviction.run();
            whileConnected.forEach(BackgroundTask::request);
        }
    }

    private void logAvailable() {
        LOG.info("Redis is available; limits are shared by {} node(s)", nodeCounter.nodes());
    }
}
