package dev.sluice.filters.config;

import dev.sluice.core.store.OnStoreFailure;
import dev.sluice.redis.RedisSettings;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;

/** The settings of the store that keeps the counters. Without a bound on local keys, the heap decides it. */
public record StoreSettings(
        Duration timeout,
        OnStoreFailure onFailure,
        int expectedNodes,
        String keyPrefix,
        Optional<Integer> maxLocalKeys,
        Optional<Path> passwordFile) {
    static StoreSettings read(Args args) {
        return new StoreSettings(
                args.get("store-timeout", ValueParsers::timeout).orElse(RedisSettings.DEFAULT_TIMEOUT),
                args.get("on-store-failure", ValueParsers.choice(OnStoreFailure.class))
                        .orElse(OnStoreFailure.LOCAL),
                args.get("expected-nodes", ValueParsers.integer(1, 100_000)).orElse(1),
                args.get("key-prefix", RedisSettings::checkKeyPrefix).orElse(RedisSettings.DEFAULT_PREFIX),
                args.get("max-local-keys", ValueParsers.integer(1, Integer.MAX_VALUE)),
                args.get("store-password-file", Path::of));
    }
}
