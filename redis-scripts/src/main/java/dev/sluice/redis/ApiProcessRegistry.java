package dev.sluice.redis;

import dev.sluice.core.store.CounterId;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Which limits the processes of the Java API use. A gateway counts as a node for every limit, but such a process only
 * for those that it lists in {@code services.lua}'s key. Each shard has a copy of that key.
 */
final class ApiProcessRegistry {
    /** A process with this many limits stops listing them, and counts as a node. */
    private static final int MAX_LIMITS = 1000;

    private static final CounterId NAME = CounterId.of("services");

    private final LuaScript script = LuaScript.services();
    private final ShardTable shards;
    private final RedisKeys keys;
    private final long processId;
    private final boolean isService;
    private final Set<Integer> ownLimits = ConcurrentHashMap.newKeySet();
    private final Map<Long, Service> others = new HashMap<>();
    private volatile Map<Integer, Long> othersByLimit = Map.of();
    private long reads;

    private record Service(List<Integer> limits, long seenAtRead) {}

    ApiProcessRegistry(ShardTable shards, RedisKeys keys, long processId, boolean isService) {
        this.shards = shards;
        this.keys = keys;
        this.processId = processId;
        this.isService = isService;
    }

    boolean isNode() {
        return !isService || ownLimits.size() >= MAX_LIMITS;
    }

    void register(CounterId identity) {
        if (!isNode()) {
            ownLimits.add(CounterId.of().under(identity).limit());
        }
    }

    /** The processes that use the counter's limit and are not counted as nodes, this one among them. */
    int users(CounterId counter) {
        return othersByLimit.getOrDefault(counter.limit(), 0L).intValue() + (isNode() ? 0 : 1);
    }

    /** To be run every second, with a tag on each shard. Failures are left to the heartbeats beside it. */
    CompletableFuture<?> exchange(List<Integer> tags) {
        return CompletableFuture.allOf(
                tags.stream().map(tag -> exchange(tag, tags.size())).toArray(CompletableFuture[]::new));
    }

    private CompletableFuture<?> exchange(int tag, int copies) {
        RedisConnections session = shards.of(tag).session;
        if (session == null) {
            return CompletableFuture.completedFuture(null);
        }
        byte[] key = keys.of(new CounterId(tag, NAME.high(), NAME.low()));
        if (!isNode() && !ownLimits.isEmpty()) {
            session.run(script, new byte[][] {key}, entry(), (reply, error) -> {});
        }
        return session.get(key).thenAccept(value -> read(ByteBuffer.wrap(value), copies));
    }

    private byte[][] entry() {
        List<Integer> limits = List.copyOf(ownLimits);
        ByteBuffer listed = ByteBuffer.allocate(limits.size() * Integer.BYTES);
        limits.forEach(listed::putInt);
        return new byte[][] {ByteBuffer.allocate(Long.BYTES).putLong(processId).array(), listed.array()};
    }

    /** A process is forgotten only once it has stayed away, because a Redis that restarts empty forgets everyone. */
    private synchronized void read(ByteBuffer value, int copies) {
        reads++;
        while (value.hasRemaining()) {
            long id = value.getLong();
            value.position(value.position() + Double.BYTES);
            List<Integer> limits = new ArrayList<>();
            for (int left = value.getInt(); left > 0; left -= Integer.BYTES) {
                limits.add(value.getInt());
            }
            others.put(id, new Service(limits, reads));
        }
        others.remove(processId);
        others.values().removeIf(service -> reads - service.seenAtRead() >= (long) NodeCounter.LEASE_SECONDS * copies);
        othersByLimit = others.values().stream()
                .flatMap(service -> service.limits().stream())
                .collect(Collectors.groupingBy(Function.identity(), Collectors.counting()));
    }
}
