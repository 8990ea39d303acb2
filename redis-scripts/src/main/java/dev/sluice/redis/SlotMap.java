package dev.sluice.redis;

import io.lettuce.core.cluster.SlotHash;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Which primary holds each hash slot. Outside a cluster, one holds them all. */
record SlotMap(List<Server> bySlot) {
    static SlotMap of(Server only) {
        return new SlotMap(Collections.nCopies(SlotHash.SLOT_COUNT, only));
    }

    static SlotMap of(Server[] bySlot) {
        return new SlotMap(Arrays.asList(bySlot));
    }

    Server primaryOf(int slot) {
        return bySlot.get(slot);
    }

    Set<Server> primaries() {
        return new LinkedHashSet<>(bySlot);
    }
}
