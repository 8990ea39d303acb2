package dev.sluice.redis;

import static dev.sluice.redis.Stores.admitted;
import static dev.sluice.redis.Stores.charge;
import static dev.sluice.redis.Stores.perHour;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.core.store.CounterId;
import dev.sluice.redis.fixture.ManualAcl;
import dev.sluice.redis.fixture.RedisProcess;
import dev.sluice.redis.fixture.SentinelGroup;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SslOptions;
import io.lettuce.core.api.StatefulRedisConnection;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A planned failover, after which the old primary goes on taking writes. */
@Tag("redis")
class SentinelTest {
    private static final byte[] KEY = new RedisKeys("sluice").of(CounterId.of("key"));

    @Test
    void aSwitchIsFollowedAtOnceThoughOneSentinelRunsItAndAnotherIsDown() {
        try (SentinelGroup group = new SentinelGroup(3);
                RedisStore store = Stores.open(Stores.sentinel(group));
                RedisConnector connector = Stores.connector(Stores.sentinel(group))) {
            CompletableFuture<Boolean> told = new CompletableFuture<>();
            connector.onPrimaryChanged(() -> told.complete(true));
            assertThat(portOfPrimary(connector)).isEqualTo(group.primary().port());
            group.sentinels().get(0).kill();
            assertThat(connector.isPrimarySettled()).isTrue();

            RedisProcess leader = group.sentinels().get(2);
            await().until(() ->
                    leader.cli("sentinel failover " + SentinelGroup.NAME).equals("OK"));
            assertThat(connector.isPrimarySettled()).isFalse();
            assertThat(told).succeedsWithin(Duration.ofSeconds(5));
            assertThat(portOfPrimary(connector)).isEqualTo(group.replica().port());
            await().atMost(Duration.ofSeconds(2)).ignoreExceptions().until(() -> {
                admitted(store, charge("key", perHour(1000)), 1);
                return group.replica().cli("exists " + new String(KEY, UTF_8)).equals("1");
            });
            assertThat(group.primary().info("role")).isEqualTo("master");
            await().until(connector::isPrimarySettled);

            group.sentinels().get(1).kill();
            assertThat(connector.isPrimarySettled()).isFalse();
            assertThat(portOfPrimary(connector)).isEqualTo(group.replica().port());
        }
    }

    @Test
    void aPrimaryThatItsSentinelNoLongerHearsIsNotSettled() {
        try (SentinelGroup group = new SentinelGroup();
                RedisConnector connector = Stores.connector(Stores.sentinel(group))) {
            group.sentinel().cli("sentinel set " + SentinelGroup.NAME + " down-after-milliseconds 60000");
            portOfPrimary(connector);
            assertThat(connector.isPrimarySettled()).isTrue();

            group.primary().freeze();
            await().atMost(Duration.ofSeconds(5)).until(() -> !connector.isPrimarySettled());
        }
    }

    @Test
    void theManualsSentinelUserMayAskAndListen() {
        try (SentinelGroup group = new SentinelGroup()) {
            group.sentinel().cli("acl setuser gateway on >secret " + ManualAcl.sentinelRules());
            RedisURI uri = RedisURI.create(group.url());
            uri.getSentinels().forEach(sentinel -> sentinel.setAuthentication("gateway", "secret"));
            try (RedisConnector connector =
                    Stores.connector(Stores.settings(List.of(uri), false, SslOptions.create()))) {
                assertThat(portOfPrimary(connector)).isEqualTo(group.primary().port());
                await().untilAsserted(() ->
                        assertThat(group.sentinel().cli("client list")).containsPattern(" sub=2 .*user=gateway"));
            }
        }
    }

    private static int portOfPrimary(RedisConnector connector) {
        try (StatefulRedisConnection<byte[], byte[]> connection = connector.connectToPrimaryOf(KEY)) {
            return Integer.parseInt(connection.sync().configGet("port").get("port"));
        }
    }
}
