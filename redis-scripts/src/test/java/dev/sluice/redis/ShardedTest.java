package dev.sluice.redis;

import static dev.sluice.redis.Stores.admitted;
import static dev.sluice.redis.Stores.charge;
import static dev.sluice.redis.Stores.perHour;
import static dev.sluice.redis.Stores.remaining;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.Store;
import dev.sluice.redis.fixture.ManualAcl;
import dev.sluice.redis.fixture.RedisCluster;
import dev.sluice.redis.fixture.RedisProcess;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SslOptions;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A cluster of three shards, used by the manual's ACL user. */
@Tag("redis")
class ShardedTest {
    @AutoClose
    private static final RedisCluster CLUSTER = new RedisCluster(0);

    private static final List<RedisProcess> SHARDS = CLUSTER.primaries();

    @BeforeAll
    static void configure() {
        for (RedisProcess shard : SHARDS) {
            shard.cli("config set cluster-require-full-coverage no");
            assertThat(shard.cli(ManualAcl.command("Cluster"))).isEqualTo("OK");
        }
    }

    @Test
    void oneNodesAddressIsEnoughToReachEveryShard() {
        try (RedisStore store = Stores.open(Stores.server(url(SHARDS.get(0))))) {
            assertThat(IntStream.range(0, 300)
                            .mapToObj(i -> store.charge(charge("single" + i % 100, perHour(2))))
                            .toList())
                    .filteredOn(answer -> answer.join().admitted())
                    .hasSize(200);
        }
    }

    @Test
    void aShardThatIsDownAffectsOnlyItsKeysAlsoOnANodeThatStartsThen() {
        // The shard that holds the counter of nodes, which the others must stand in for.
        RedisProcess down = shardOf("nodes");
        RedisProcess up = SHARDS.get((SHARDS.indexOf(down) + 1) % 3);
        List<Charge> lost = charge(valueOn(down, "lost"), perHour(20));
        List<Charge> kept = charge(valueOn(up, "kept"), perHour(20));
        List<Charge> keptToo = charge(valueOn(up, "both"), perHour(20));
        try (RedisStore early = Stores.open(cluster())) {
            Store node = Stores.withFailover(early);
            down.freeze();
            try (RedisStore late = Stores.open(cluster())) {
                await().until(() -> early.nodes() == 2 && !early.isAvailable());
                assertThat(Stream.of(early, late))
                        .allSatisfy(store -> assertThat(store.failure().orElseThrow())
                                .startsWith("shard " + down.address())
                                .doesNotContain(up.address()));
                assertThat(admitted(node, kept, 15) + admitted(late, kept, 15)).isEqualTo(20);
                assertThat(late.nodes()).isEqualTo(2);

                assertThat(admitted(node, List.of(keptToo.get(0), lost.get(0)), 15))
                        .isEqualTo(10);
                await().until(() -> remaining(late, keptToo) == 10);
            } finally {
                down.thaw();
                CLUSTER.awaitHealthy();
            }
            await().ignoreExceptions().until(() -> remaining(early, lost) == 10);
        }
    }

    @Test
    void aSlotThatIsHalfWayToAnotherShardIsNoOutage() {
        RedisProcess from = SHARDS.get(0);
        RedisProcess to = SHARDS.get(1);
        String value = valueOn(from, "moving");
        int slot = RedisKeys.slot(CounterId.of(value).tag());
        try (RedisStore store = Stores.open(cluster())) {
            to.cli("cluster setslot " + slot + " importing " + from.cli("cluster myid"));
            from.cli("cluster setslot " + slot + " migrating " + to.cli("cluster myid"));
            assertThat(admitted(store, charge(value, perHour(5)), 3)).isEqualTo(3);
            assertThat(to.cli("cluster countkeysinslot " + slot)).isEqualTo("1");

            Stream.of(to, from)
                    .forEach(shard -> shard.cli("cluster setslot " + slot + " node " + to.cli("cluster myid")));
            assertThat(admitted(store, charge(value, perHour(5)), 9)).isEqualTo(2);
        }
    }

    private static RedisSettings cluster() {
        return Stores.settings(
                SHARDS.stream().map(shard -> RedisURI.create(url(shard))).toList(), true, SslOptions.create());
    }

    private static String url(RedisProcess shard) {
        return "redis://gateway:secret@" + shard.address();
    }

    private static String valueOn(RedisProcess shard, String prefix) {
        return IntStream.range(0, 1000)
                .mapToObj(i -> prefix + i)
                .filter(value -> shardOf(value).equals(shard))
                .findFirst()
                .orElseThrow();
    }

    private static RedisProcess shardOf(String value) {
        String key = new String(new RedisKeys("sluice").of(CounterId.of(value)), US_ASCII);
        return SHARDS.stream()
                .filter(shard -> !shard.cli("exists " + key).contains("MOVED"))
                .findFirst()
                .orElseThrow();
    }
}
