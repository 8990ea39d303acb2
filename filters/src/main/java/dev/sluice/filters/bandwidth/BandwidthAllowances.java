package dev.sluice.filters.bandwidth;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.Store;

/** This node's allowance for each counter. */
final class BandwidthAllowances {
    private static final int MAX_KEYS = 100_000;

    private final Store store;
    private final Cache<CounterId, BandwidthAllowance> allowances =
            Caffeine.newBuilder().maximumSize(MAX_KEYS).executor(Runnable::run).build();

    BandwidthAllowances(Store store) {
        this.store = store;
    }

    Store store() {
        return store;
    }

    BandwidthAllowance of(CounterId counter) {
        return allowances.get(counter, unused -> new BandwidthAllowance(store, counter));
    }
}
