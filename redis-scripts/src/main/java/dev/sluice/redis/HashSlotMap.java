package dev.sluice.redis;

import java.util.Arrays;
import java.util.List;

/** Which primary holds each hash slot. A list of one means that it holds them all. */
record HashSlotMap(List<ServerAddress> bySlot) {
    static HashSlotMap of(ServerAddress only) {
        return new HashSlotMap(List.of(only));
    }

    static HashSlotMap of(ServerAddress[] bySlot) {
        return new HashSlotMap(Arrays.asList(bySlot));
    }

    ServerAddress primaryOf(int slot) {
        return bySlot.get(bySlot.size() == 1 ? 0 : slot);
    }

    boolean isSharded() {
        return bySlot.stream().distinct().count() > 1;
    }
}
