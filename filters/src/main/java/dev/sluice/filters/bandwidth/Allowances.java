package dev.sluice.filters.bandwidth;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.core.store.Counter;
import dev.sluice.core.store.Store;

/** Bytes that this node has been granted and not yet sent, by counter. They let small responses skip the store. */
final class Allowances {
    private static final int MAX_KEYS = 100_000;
    /** A transfer may take ahead this fraction of what was last seen unused. */
    private static final int HEADROOM_DIVISOR = 16;

    static final class Allowance {
        private long spare;
        private long headroom;

        /** Takes up to this many spare bytes. */
        synchronized long take(long wanted) {
            long taken = Math.min(spare, wanted);
            spare -= taken;
            return taken;
        }

        /** What is over the cap is forfeited, which bounds the burst that spare bytes can add. */
        synchronized void leave(long bytes, long cap) {
            spare = Math.min(cap, spare + bytes);
        }

        /** How much the next grant may take ahead. Only one gets it, so that a crowd cannot drain the bucket. */
        synchronized long claimHeadroom() {
            long share = headroom / HEADROOM_DIVISOR;
            headroom = 0;
            return share;
        }

        synchronized void noteUnused(long bytes) {
            headroom = bytes;
        }
    }

    private final Store store;
    private final Cache<Counter, Allowance> allowances =
            Caffeine.newBuilder().maximumSize(MAX_KEYS).executor(Runnable::run).build();

    Allowances(Store store) {
        this.store = store;
    }

    Store store() {
        return store;
    }

    Allowance of(Counter counter) {
        return allowances.get(counter, unused -> new Allowance());
    }
}
