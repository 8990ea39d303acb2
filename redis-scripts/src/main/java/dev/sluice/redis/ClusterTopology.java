package dev.sluice.redis;

import io.lettuce.core.RedisException;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.cluster.SlotHash;
import io.lettuce.core.cluster.models.partitions.ClusterPartitionParser;
import io.lettuce.core.cluster.models.partitions.RedisClusterNode;
import io.lettuce.core.cluster.models.partitions.RedisClusterNode.NodeFlag;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Stream;

/** Reads a cluster's slot map from any node that answers. Thread-safe; it blocks. */
final class ClusterTopology {
    private final List<ServerAddress> seeds;
    private final Function<ServerAddress, StatefulRedisConnection<byte[], byte[]>> dial;
    private final Set<ServerAddress> silent = ConcurrentHashMap.newKeySet();
    private volatile List<ServerAddress> members = List.of();

    ClusterTopology(List<ServerAddress> seeds, Function<ServerAddress, StatefulRedisConnection<byte[], byte[]>> dial) {
        this.seeds = seeds;
        this.dial = dial;
    }

    HashSlotMap slotMap() {
        List<ServerAddress> sources = new ArrayList<>(
                Stream.concat(members.stream(), seeds.stream()).distinct().toList());
        silent.retainAll(sources);
        // A node that is cut off from the others keeps an old map, so the same one must not be asked every time.
        Collections.shuffle(sources);
        sources.sort(Comparator.comparing(Set.copyOf(silent)::contains));
        RedisException failure = new RedisException("no cluster node is known");
        for (ServerAddress source : sources) {
            try (StatefulRedisConnection<byte[], byte[]> connection = dial.apply(source)) {
                HashSlotMap map = read(source, connection.sync().clusterNodes());
                silent.remove(source);
                return map;
            } catch (RedisException e) {
                silent.add(source);
                failure = e;
            }
        }
        throw failure;
    }

    private HashSlotMap read(ServerAddress source, String reply) {
        ServerAddress[] bySlot = new ServerAddress[SlotHash.SLOT_COUNT];
        // Any node refuses a slot that nobody holds, and says so.
        Arrays.fill(bySlot, source);
        List<ServerAddress> healthy = new ArrayList<>();
        boolean anySlots = false;
        for (RedisClusterNode node : ClusterPartitionParser.parse(reply)) {
            // A node that has never met another does not know its own address.
            ServerAddress server = node.getUri() == null
                            || node.getUri().getHost().isEmpty()
                    ? source
                    : new ServerAddress(node.getUri().getHost(), node.getUri().getPort());
            node.forEachSlot(slot -> bySlot[slot] = server);
            anySlots |= !node.hasNoSlots();
            if (!node.is(NodeFlag.FAIL) && !node.is(NodeFlag.EVENTUAL_FAIL)) {
                healthy.add(server);
            }
        }
        if (!anySlots) {
            throw new RedisException("the cluster node " + source + " knows of no slots");
        }
        members = healthy;
        return HashSlotMap.of(bySlot);
    }
}
