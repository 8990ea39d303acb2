package dev.sluice.redis;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.sluice.core.quota.Slots;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.Counter;
import dev.sluice.core.store.Rule;
import java.util.concurrent.CompletableFuture;

/** Counts the nodes that share this Redis: each holds one slot of a counter that has room for all. */
final class Census {
    private static final Counter NODES = Counter.of("nodes");
    private static final int LEASE_SECONDS = 5;
    private static final Slots ROOM = new Slots(1_000_000, SECONDS.toMicros(LEASE_SECONDS));
    private static final Rule RULE = Rule.of(ROOM);

    private volatile int nodes;
    private boolean counted;
    private int lowerCounts;

    Census(int expectedNodes) {
        this.nodes = expectedNodes;
    }

    int nodes() {
        return nodes;
    }

    /** To be sent every second. */
    Step.Hold heartbeat() {
        Step.Hold hold = hold(NODES, 1);
        hold.remaining().thenAccept(remaining -> count((int) (ROOM.count() - remaining)));
        return hold;
    }

    Step.Hold farewell() {
        return hold(NODES, 0);
    }

    /** A write that changes nothing, to the cluster slot of the given tag. */
    static Step.Hold probe(int tag) {
        return hold(new Counter(tag, 0, 0), 0);
    }

    private static Step.Hold hold(Counter counter, long held) {
        return new Step.Hold(new Charge(counter, RULE), () -> held, new CompletableFuture<>());
    }

    /** A lower count is believed only once it has lasted, because a Redis that restarts empty forgets everyone. */
    private void count(int seen) {
        lowerCounts = seen < nodes ? lowerCounts + 1 : 0;
        if (!counted || seen > nodes || lowerCounts >= LEASE_SECONDS) {
            nodes = seen;
        }
        counted = true;
    }
}
