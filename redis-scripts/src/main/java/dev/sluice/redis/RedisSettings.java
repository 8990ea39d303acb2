package dev.sluice.redis;

import io.lettuce.core.RedisURI;
import io.lettuce.core.SslOptions;
import java.time.Duration;
import java.util.List;

/**
 * Where Redis is and how to use it.
 *
 * @param uris one server or Sentinel group, or the seeds of a cluster
 * @param timeout how long Redis may take to answer before it counts as failed
 * @param expectedNodes how many nodes to assume until Redis has been reached
 */
public record RedisSettings(
        List<RedisURI> uris, boolean cluster, SslOptions ssl, String keyPrefix, Duration timeout, int expectedNodes) {
    public static final String DEFAULT_PREFIX = "sluice";
    public static final Duration DEFAULT_TIMEOUT = Duration.ofMillis(250);

    public RedisSettings {
        checkKeyPrefix(keyPrefix);
    }

    public static String checkKeyPrefix(String prefix) {
        if (prefix.isBlank() || prefix.contains("{") || prefix.contains("}")) {
            throw new IllegalArgumentException(
                    "must not be empty or contain braces, which would put every key on one shard");
        }
        return prefix;
    }
}
