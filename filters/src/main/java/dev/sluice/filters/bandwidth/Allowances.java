package dev.sluice.filters.bandwidth;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.core.store.Counter;
import dev.sluice.core.store.Store;

/** This node's allowance for each counter. */
final class Allowances {
    private static final int MAX_KEYS = 100_000;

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
        return allowances.get(counter, unused -> new Allowance(store, counter));
    }
}
