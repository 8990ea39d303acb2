package dev.sluice.redis;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.lettuce.core.RedisException;
import io.lettuce.core.api.StatefulRedisConnection;
import io.netty.channel.EventLoop;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.function.LongConsumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the slot map current, and a working connection to each shard. After a failure a shard is sent nothing until a
 * new connection has passed a probe that writes, since a full or read-only Redis still answers PING. Its state is
 * confined to the loop, and whatever blocks runs on the workers.
 */
final class RedisConnectionManager implements ScriptSender.Listener {
    private static final Logger LOG = LoggerFactory.getLogger(RedisStore.class);
    /** A cold JVM on a busy machine may need longer than one attempt allows. */
    private static final int ATTEMPTS_AT_START = 3;

    private static final long RETRIES_AT_START_NANOS = SECONDS.toNanos(4);
    private static final int TICKS_PER_URGENT_MAP = 3;
    private static final int TICKS_PER_MAP = 300;

    private final RedisConnector connector;
    private final EventLoop loop;
    private final Executor workers;
    private final Duration timeout;
    private final Runnable connected;
    private final ShardTable shards;
    private final ScriptSender sender;
    private final BackgroundTask mapReader;
    /** The dials that the start waits for. */
    private final List<CompletableFuture<?>> firstDials = new ArrayList<>();

    private volatile LongConsumer latencies = nanos -> {};
    private boolean started;
    private boolean mapIsStale;
    private boolean outageReported;

    /** The last argument runs on the loop whenever a shard has come into use. */
    RedisConnectionManager(
            RedisSettings settings,
            RedisConnector connector,
            ScriptCall.Context context,
            EventLoop loop,
            Executor workers,
            Runnable connected) {
        this.connector = connector;
        this.loop = loop;
        this.workers = workers;
        this.timeout = settings.timeout();
        this.connected = connected;
        this.shards = new ShardTable(settings.cluster(), this::dial, this::disconnect);
        this.sender = new ScriptSender(shards, context, loop, timeout, this);
        this.mapReader = new BackgroundTask(workers, this::readMap);
        connector.onPrimaryChanged(mapReader::request);
    }

    ShardTable shards() {
        return shards;
    }

    ScriptSender sender() {
        return sender;
    }

    void onLatency(LongConsumer nanos) {
        latencies = nanos;
    }

    /** Blocks for the first attempts, so that a node does not serve on local limits beside a healthy Redis. */
    void start() {
        long begun = System.nanoTime();
        for (int attempt = 0; attempt < ATTEMPTS_AT_START && !shards.areUp(); attempt++) {
            if (System.nanoTime() - begun > RETRIES_AT_START_NANOS) {
                break;
            }
            boolean wasSharded = shards.oneSlotToACall();
            connectAll();
            if (wasSharded != shards.oneSlotToACall()) {
                connectAll();
            }
        }
        CompletableFuture.runAsync(
                        () -> {
                            started = true;
                            firstDials.clear();
                            shards.owners().stream().filter(Shard::isDown).forEach(this::report);
                        },
                        loop)
                .join();
    }

    /** To be run every 100 ms. */
    void tick(long count) {
        for (Shard shard : shards.all()) {
            RedisConnections session = shard.session;
            if (session == null) {
                dial(shard);
            } else if (!session.isOpen()) {
                failed(shard, session, new RedisException("the connection was closed"), shard.failedTag);
            }
        }
        boolean urgent = mapIsStale || !shards.areUp();
        if (count % (urgent ? TICKS_PER_URGENT_MAP : TICKS_PER_MAP) == 0) {
            mapIsStale = false;
            mapReader.request();
        }
    }

    /** Why the shards that are down are down; empty if none is. */
    String cause() {
        return shards.owners().stream()
                .map(this::causeOf)
                .filter(cause -> !cause.isEmpty())
                .collect(Collectors.joining("; "));
    }

    /** Whether the log last spoke of an outage that is now over. True once for each. */
    boolean hasRecovered() {
        boolean recovered = outageReported && shards.owners().stream().allMatch(shard -> shard.session != null);
        outageReported &= !recovered;
        return recovered;
    }

    void close() {
        sender.close();
        for (Shard shard : shards.all()) {
            shard.retired = true;
            shard.failure = new RedisException("the store is closed");
            shard.session = null;
        }
    }

    @Override
    public void answered(long latencyNanos) {
        latencies.accept(latencyNanos);
    }

    @Override
    public void failed(Shard shard, RedisConnections session, Throwable cause, int tag) {
        if (session.equals(shard.session)) {
            shard.failure = cause;
            shard.failedTag = tag;
            disconnect(shard);
            report(shard);
        }
    }

    @Override
    public void moved() {
        connector.mayBeCluster();
        mapIsStale = true;
    }

    private void connectAll() {
        readMap();
        CompletableFuture.supplyAsync(
                        () -> {
                            shards.all().forEach(this::dial);
                            return CompletableFuture.allOf(firstDials.toArray(CompletableFuture[]::new));
                        },
                        loop)
                .thenCompose(dials -> dials)
                .join();
    }

    private void readMap() {
        try {
            HashSlotMap map = connector.slotMap();
            loop.execute(() -> shards.apply(map));
        } catch (RedisException e) {
            shards.mapFailed(e);
        }
    }

    private void dial(Shard shard) {
        if (shard.dialling || shard.session != null) {
            return;
        }
        shard.dialling = true;
        int tag = shard.failedTag;
        CompletableFuture<?> dial = CompletableFuture.supplyAsync(() -> open(shard, tag), workers)
                .handleAsync((session, failure) -> dialled(shard, session, failure), loop);
        if (!started) {
            firstDials.add(dial);
        }
    }

    /** Blocks. A probe of two slots also finds a Redis that is sharded behind one address. */
    private RedisConnections open(Shard shard, int tag) {
        StatefulRedisConnection<byte[], byte[]> connection = connector.connect(shard.server);
        RedisConnections session = new RedisConnections(connection, connection.async());
        Throwable refusal = shards.oneSlotToACall() ? probe(shard, session, tag) : probe(shard, session, tag, tag ^ 1);
        if (refusal != null && String.valueOf(refusal.getMessage()).contains("CROSSSLOT")) {
            shards.requireOneSlotToACall();
            connector.mayBeCluster();
            refusal = probe(shard, session, tag);
        }
        if (refusal != null && !ScriptSender.concernsOneSlot(refusal)) {
            session.close();
            throw new CompletionException(refusal);
        }
        return session;
    }

    private @Nullable Throwable probe(Shard shard, RedisConnections session, int... tags) {
        List<ScriptOperation.Hold> writes =
                Arrays.stream(tags).mapToObj(NodeCounter::probe).toList();
        loop.execute(() -> sender.probe(shard, session, List.copyOf(writes)));
        return writes.get(0).remaining().handle((done, failure) -> failure).join();
    }

    private boolean dialled(Shard shard, @Nullable RedisConnections session, @Nullable Throwable failure) {
        shard.dialling = false;
        if (session == null) {
            shard.failure = failure;
            report(shard);
        } else if (shard.retired) {
            session.close();
        } else {
            shard.session = session;
            shard.failure = null;
            shard.reported = false;
            connected.run();
        }
        return session != null;
    }

    /** The connection stays for as long as its calls in flight may still be answered. */
    private void disconnect(Shard shard) {
        RedisConnections session = shard.session;
        shard.session = null;
        if (session != null) {
            loop.schedule(() -> session.close(), 2 * timeout.toNanos(), NANOSECONDS);
        }
    }

    private void report(Shard shard) {
        if (started && !shard.reported && shards.owners().contains(shard)) {
            shard.reported = true;
            outageReported = true;
            LOG.warn(
                    "Redis is unavailable ({}); {} follow on-store-failure until it returns",
                    causeOf(shard),
                    shards.owners().size() == 1 ? "limits" : "that shard's keys");
        }
    }

    private String causeOf(Shard shard) {
        Throwable failure = shard.failure;
        if (failure == null) {
            return "";
        }
        return (shards.owners().size() == 1 ? "" : "shard " + shard.server + ": ") + Shard.describe(failure);
    }
}
