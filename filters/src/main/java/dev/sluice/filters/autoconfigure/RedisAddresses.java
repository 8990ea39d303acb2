package dev.sluice.filters.autoconfigure;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.filters.config.ConfigException;
import dev.sluice.filters.config.StoreSettings;
import dev.sluice.redis.RedisSettings;
import io.lettuce.core.RedisCredentialsProvider;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SslOptions;
import java.util.List;
import java.util.stream.Stream;
import org.springframework.boot.data.redis.autoconfigure.DataRedisConnectionDetails;
import org.springframework.boot.data.redis.autoconfigure.DataRedisConnectionDetails.Cluster;
import org.springframework.boot.data.redis.autoconfigure.DataRedisConnectionDetails.Sentinel;
import org.springframework.boot.data.redis.autoconfigure.DataRedisConnectionDetails.Standalone;
import org.springframework.boot.data.redis.autoconfigure.DataRedisProperties;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.util.StringUtils;

/** Turns Spring Boot's Redis settings into the store's, which has a client of its own. */
final class RedisAddresses {
    private RedisAddresses() {}

    static RedisSettings read(
            DataRedisConnectionDetails details,
            DataRedisProperties properties,
            StoreSettings storage,
            RedisPasswords passwords) {
        if (details.getMasterReplica() != null) {
            throw new ConfigException(
                    List.of(
                            "spring.data.redis.masterreplica cannot follow a failover; give the primary's address, Sentinel or a cluster"));
        }
        SslBundle bundle = details.getSslBundle();
        boolean tls = bundle != null || String.valueOf(properties.getUrl()).startsWith("rediss:");
        RedisCredentialsProvider credentials = credentials(details, storage, passwords);
        List<RedisURI> uris = servers(details, tls, passwords)
                .map(server -> server.withSsl(tls).withAuthentication(credentials))
                .map(server -> server.withClientName(requireNonNullElse(properties.getClientName(), "sluice"))
                        .build())
                .toList();
        SslOptions.Builder ssl = SslOptions.builder();
        if (bundle != null) {
            ssl.keyManager(bundle.getManagers().getKeyManagerFactory())
                    .trustManager(bundle.getManagers().getTrustManagerFactory());
        }
        boolean cluster = details.getSentinel() == null && details.getCluster() != null;
        return new RedisSettings(
                uris, cluster, ssl.build(), storage.keyPrefix(), storage.timeout(), storage.expectedNodes());
    }

    private static Stream<RedisURI.Builder> servers(
            DataRedisConnectionDetails details, boolean tls, RedisPasswords passwords) {
        Sentinel sentinel = details.getSentinel();
        if (sentinel != null) {
            RedisURI.Builder group = RedisURI.builder()
                    .withSentinelMasterId(sentinel.getMaster())
                    .withDatabase(sentinel.getDatabase());
            RedisCredentialsProvider credentials = passwords.credentials(
                    "spring.data.redis.sentinel.password", sentinel.getUsername(), sentinel.getPassword());
            sentinel.getNodes()
                    .forEach(node -> group.withSentinel(RedisURI.Builder.redis(node.host(), node.port())
                            .withSsl(tls)
                            .withAuthentication(credentials)
                            .build()));
            return Stream.of(group);
        }
        Cluster cluster = details.getCluster();
        if (cluster != null) {
            return cluster.getNodes().stream().map(node -> RedisURI.Builder.redis(node.host(), node.port()));
        }
        Standalone server = requireNonNull(details.getStandalone());
        return Stream.of(
                RedisURI.Builder.redis(server.getHost(), server.getPort()).withDatabase(server.getDatabase()));
    }

    private static RedisCredentialsProvider credentials(
            DataRedisConnectionDetails details, StoreSettings storage, RedisPasswords passwords) {
        if (storage.passwordFile().isEmpty()) {
            return passwords.credentials("spring.data.redis.password", details.getUsername(), details.getPassword());
        }
        if (StringUtils.hasLength(details.getPassword())) {
            throw new IllegalArgumentException("has a password, and so has sluice.store-password-file; remove one");
        }
        return RedisPasswords.credentials(
                details.getUsername(), storage.passwordFile().get());
    }
}
