package dev.sluice.redis;

import io.lettuce.core.RedisException;
import io.lettuce.core.cluster.SlotHash;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Which shard serves each key. Any thread may read it; only the loop changes it. */
final class ShardTable {
    private final Consumer<Shard> added;
    private final Consumer<Shard> removed;
    private final Map<ServerAddress, Shard> byServer = new HashMap<>();
    /** Stands for all of them until a Sentinel or a cluster node has named any. */
    private final Shard unknown = new Shard(new ServerAddress("", 0));
    /** One element if a single shard holds every slot. */
    private volatile Shard[] bySlot = {unknown};

    private volatile List<Shard> owners = List.of(unknown);
    private volatile boolean oneSlotToACall;

    ShardTable(boolean cluster, Consumer<Shard> added, Consumer<Shard> removed) {
        this.oneSlotToACall = cluster;
        this.added = added;
        this.removed = removed;
        unknown.failure = new RedisException("not connected yet");
        unknown.retired = true;
    }

    Shard of(int tag) {
        Shard[] current = bySlot;
        return current[current.length == 1 ? 0 : RedisKeys.slot(tag)];
    }

    /** Those that hold slots. */
    List<Shard> owners() {
        return owners;
    }

    /** Also those that only a redirection has named. */
    List<Shard> all() {
        return List.copyOf(byServer.values());
    }

    boolean areUp() {
        return owners.stream().noneMatch(Shard::isDown);
    }

    boolean oneSlotToACall() {
        return oneSlotToACall;
    }

    void requireOneSlotToACall() {
        oneSlotToACall = true;
    }

    /** The slot map could not be read. That matters only while there is none. */
    void mapFailed(Throwable cause) {
        unknown.failure = cause;
    }

    void apply(HashSlotMap map) {
        Shard[] next = map.bySlot().stream().map(this::at).toArray(Shard[]::new);
        List<Shard> holding = Arrays.stream(next).distinct().toList();
        bySlot = holding.size() == 1 ? new Shard[] {next[0]} : next;
        owners = holding;
        for (Shard shard : all()) {
            if (!holding.contains(shard)) {
                shard.retired = true;
                byServer.remove(shard.server);
                removed.accept(shard);
            }
        }
    }

    /** Returns the shard to ask instead. */
    Shard follow(ClusterRedirect redirect) {
        Shard target = at(redirect.target());
        if (!redirect.once()) {
            if (bySlot.length == 1) {
                Shard[] each = new Shard[SlotHash.SLOT_COUNT];
                Arrays.fill(each, bySlot[0]);
                bySlot = each;
            }
            bySlot[redirect.slot()] = target;
            if (!owners.contains(target)) {
                List<Shard> more = new ArrayList<>(owners);
                more.add(target);
                owners = more;
            }
        }
        return target;
    }

    private Shard at(ServerAddress server) {
        Shard shard = byServer.get(server);
        if (shard == null) {
            shard = new Shard(server);
            byServer.put(server, shard);
            added.accept(shard);
        }
        return shard;
    }
}
