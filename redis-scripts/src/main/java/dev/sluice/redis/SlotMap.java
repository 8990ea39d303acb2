package dev.sluice.redis;

import java.util.Arrays;
import java.util.List;

/** Which primary holds each hash slot. A list of one means that it holds them all. */
record SlotMap(List<Server> bySlot) {
    static SlotMap of(Server only) {
        return new SlotMap(List.of(only));
    }

    static SlotMap of(Server[] bySlot) {
        return new SlotMap(Arrays.asList(bySlot));
    }

    Server primaryOf(int slot) {
        return bySlot.get(bySlot.size() == 1 ? 0 : slot);
    }

    boolean isSharded() {
        return bySlot.stream().distinct().count() > 1;
    }
}
