package dev.sluice.redis;

import static dev.sluice.redis.Stores.admitted;
import static dev.sluice.redis.Stores.charge;
import static dev.sluice.redis.Stores.perHour;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.core.store.Store;
import dev.sluice.redis.fixture.RedisCluster;
import dev.sluice.redis.fixture.RedisProcess;
import dev.sluice.redis.fixture.SentinelGroup;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Failovers and moving slots, with real processes. */
@Tag("redis")
class TopologyTest {
    private static final int KEYS = 600;

    @Test
    void countsSpreadOverAClusterAndSurviveReshardingAndFailover() {
        try (RedisCluster cluster = new RedisCluster(1);
                RedisStore store = Stores.open(Stores.cluster(cluster))) {
            try (RedisConnector connector = Stores.connector(Stores.cluster(cluster))) {
                for (String key : List.of("a", "b", "c")) {
                    byte[] bytes = key.getBytes(UTF_8);
                    assertThat(connector.connectToPrimaryOf(bytes).sync().get(bytes))
                            .isNull();
                }
            }
            long rounds = 1;
            chargeEveryKey(store);
            assertThat(cluster.primaries())
                    .allSatisfy(shard ->
                            assertThat(Integer.parseInt(shard.cli("dbsize"))).isBetween(160, 240));

            CompletableFuture<Void> resharding = CompletableFuture.runAsync(() -> cluster.reshard(1000));
            do {
                assertThat(chargeEveryKey(store)).containsOnly(1_000_000 - ++rounds);
            } while (!resharding.isDone());
            resharding.join();

            cluster.primaries().forEach(RedisProcess::awaitReplica);
            cluster.primaries().get(1).kill();
            cluster.awaitHealthy();
            await().atMost(Duration.ofSeconds(2)).ignoreExceptions().until(() -> everyShardAnswers(store));
            assertThat(chargeEveryKey(store)).containsOnly(1_000_000 - ++rounds);
        }
    }

    @Test
    void countsSurviveASentinelFailover() {
        try (SentinelGroup group = new SentinelGroup();
                RedisStore store = Stores.open(Stores.sentinel(group))) {
            admitted(store, charge("key", perHour(10)), 4);
            group.primary().awaitReplica();
            group.primary().kill();
            await().until(() -> !store.isAvailable());
            group.awaitFailover();
            await().atMost(Duration.ofSeconds(2)).until(store::isAvailable);
            assertThat(admitted(store, charge("key", perHour(10)), 30)).isEqualTo(6);
        }
    }

    private static boolean everyShardAnswers(Store store) {
        return IntStream.range(0, 50).allMatch(i -> admitted(store, charge("probe" + i, perHour(1000)), 1) == 1);
    }

    private static List<Long> chargeEveryKey(Store store) {
        return IntStream.range(0, KEYS)
                .mapToObj(i -> store.charge(charge("key" + i, perHour(1_000_000))))
                .toList()
                .stream()
                .map(answer -> answer.join().verdicts().get(0).remaining())
                .toList();
    }
}
