package dev.sluice.redis;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.sluice.core.quota.Slots;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.Rule;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * Counts the nodes that share this Redis: each holds one slot of a counter that has room for all. Every shard has such
 * a counter, so any one of them can tell, and the heartbeats find a shard that has stopped answering.
 */
final class NodeCounter {
    static final int LEASE_SECONDS = 5;

    private static final CounterId NODES = CounterId.of("nodes");
    private static final Slots ROOM = new Slots(1_000_000, SECONDS.toMicros(LEASE_SECONDS));
    private static final Rule RULE = Rule.of(ROOM);

    private final ShardTable shards;
    private final Consumer<ScriptOperation> redis;
    private volatile int nodes;
    private boolean counted;
    private int lowerCounts;

    NodeCounter(ShardTable shards, Consumer<ScriptOperation> redis, int expectedNodes) {
        this.shards = shards;
        this.redis = redis;
        this.nodes = expectedNodes;
    }

    int nodes() {
        return nodes;
    }

    /** For each shard that is up, a tag of one of its slots: the same on every node. */
    List<Integer> tags() {
        return shards.owners().stream()
                .filter(shard -> shard.session != null)
                .flatMap(shard -> IntStream.concat(IntStream.of(NODES.tag()), IntStream.range(0, RedisKeys.TAGS))
                        .filter(tag -> shards.of(tag).equals(shard))
                        .findFirst()
                        .stream()
                        .boxed())
                .toList();
    }

    /** To be sent every second. A process that is not a node only reads the count. The result never fails. */
    CompletableFuture<?> heartbeat(boolean isNode) {
        return CompletableFuture.allOf(tags().stream()
                .map(tag -> {
                    ScriptOperation.Hold hold = hold(new CounterId(tag, NODES.high(), NODES.low()), isNode ? 1 : 0);
                    CompletableFuture<?> done = hold.remaining()
                            .thenAccept(remaining -> count((int) (ROOM.count() - remaining)))
                            .exceptionally(failure -> null);
                    redis.accept(hold);
                    return done;
                })
                .toArray(CompletableFuture[]::new));
    }

    /** A write that changes nothing, to the cluster slot of the given tag. */
    static ScriptOperation.Hold probe(int tag) {
        return hold(new CounterId(tag, 0, 0), 0);
    }

    private static ScriptOperation.Hold hold(CounterId counter, long held) {
        return new ScriptOperation.Hold(new Charge(counter, RULE), () -> held, new CompletableFuture<>());
    }

    /** A lower count is believed only once it has lasted, because a Redis that restarts empty forgets everyone. */
    private void count(int seen) {
        lowerCounts = seen < nodes ? lowerCounts + 1 : 0;
        if (!counted
                || seen > nodes
                || lowerCounts >= LEASE_SECONDS * shards.owners().size()) {
            nodes = seen;
        }
        counted = true;
    }
}
