package dev.sluice.core.memory;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Divides the memory for keys among limits. A limit may grow while it holds less than four times what is still free.
 * So one alone gets four fifths of the whole, and a flood on it always leaves room for the others.
 */
final class KeyBudget {
    /** A map entry, its counter, its meter with up to four slices, and a rule. */
    static final int KEY_BYTES = 232;

    private static final int HELD_TO_FREE = 4;
    /** What each limit may hold however many others are flooded. */
    private static final int GUARANTEED_KEYS = 256;

    private final long totalBytes;
    private final long guaranteedBytes;
    private final AtomicLong usedBytes = new AtomicLong();
    private final Map<Integer, Long> bytesByLimit = new ConcurrentHashMap<>();

    /** The most keys are those of a limit that has the budget to itself. */
    KeyBudget(int maxKeys) {
        this.totalBytes = (long) maxKeys * KEY_BYTES * (HELD_TO_FREE + 1) / HELD_TO_FREE;
        this.guaranteedBytes = (long) Math.min(maxKeys, GUARANTEED_KEYS) * KEY_BYTES;
    }

    /** The most keys for which the whole budget is this many bytes. */
    static long keysIn(long bytes) {
        return bytes / KEY_BYTES * HELD_TO_FREE / (HELD_TO_FREE + 1);
    }

    boolean hasRoom(int limit) {
        long held = bytesByLimit.getOrDefault(limit, 0L);
        return held < guaranteedBytes || held < HELD_TO_FREE * (totalBytes - usedBytes.get());
    }

    void add(int limit, long bytes) {
        if (bytes != 0) {
            usedBytes.addAndGet(bytes);
            bytesByLimit.merge(limit, bytes, (held, more) -> held + more == 0 ? null : held + more);
        }
    }
}
