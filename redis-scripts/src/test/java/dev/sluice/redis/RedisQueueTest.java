package dev.sluice.redis;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.sluice.core.store.CounterId;
import dev.sluice.redis.QueueLease.Entry;
import dev.sluice.redis.QueueLease.Range;
import dev.sluice.redis.RedisQueue.Acceptance;
import dev.sluice.redis.fixture.RedisCluster;
import dev.sluice.redis.fixture.RedisProcess;
import dev.sluice.redis.fixture.SentinelGroup;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("redis")
class RedisQueueTest {
    private static final Duration LEASE = Duration.ofSeconds(5);

    private final List<AutoCloseable> opened = new ArrayList<>();

    @AfterEach
    void close() throws Exception {
        Collections.reverse(opened);
        for (AutoCloseable each : opened) {
            each.close();
        }
    }

    private <T extends AutoCloseable> T closing(T resource) {
        opened.add(resource);
        return resource;
    }

    private RedisQueue node(RedisSettings settings, String... secrets) {
        return closing(Stores.unstarted(settings, new RedisClock(null)))
                .queues(new RedisQueue.Options(List.of(secrets), 1 << 20, true));
    }

    private static CompletableFuture<Acceptance> add(RedisQueue node, String ticket) {
        return node.add(queue(node), node.ticketKey(ticket), "orders", ticket.getBytes(UTF_8), "", 1000)
                .thenApply(RedisQueue.Added::acceptance);
    }

    private static String queue(RedisQueue node) {
        return node.queueKey(CounterId.of("key"));
    }

    @Test
    void aRequestIsStoredOnlyOnceEveryReplicaHasIt() {
        RedisProcess primary = closing(RedisProcess.redis("repl-diskless-sync-delay 0"));
        List<RedisProcess> replicas = Stream.generate(
                        () -> closing(RedisProcess.redis("replicaof 127.0.0.1 " + primary.port())))
                .limit(2)
                .toList();
        await().until(() -> primary.cli("info replication").split("state=online").length == 3);
        RedisQueue node = node(Stores.server(primary.url()), "one");
        assertThat(add(node, "a").join()).isEqualTo(Acceptance.ADDED);

        replicas.get(1).freeze();
        List<CompletableFuture<Acceptance>> waiting = List.of(add(node, "b"), add(node, "b"));
        assertThat(waiting.get(0)).failsWithin(Duration.ofMillis(600)).withThrowableOfType(TimeoutException.class);
        assertThat(waiting.get(1)).isNotDone();
        assertThat(node.checkAccepting())
                .failsWithin(Duration.ofMillis(300))
                .withThrowableOfType(TimeoutException.class);
        replicas.get(1).thaw();
        assertThat(waiting).extracting(CompletableFuture::join).containsExactly(Acceptance.ADDED, Acceptance.REPEATED);
    }

    @Test
    void whatWasStoredWithoutAReplicaOutlivesTheProcess() {
        RedisProcess redis = closing(RedisProcess.redis("appendonly yes"));
        RedisQueue node = node(Stores.server(redis.url()), "one");
        IntStream.range(0, 500).mapToObj(i -> add(node, "" + i)).toList().forEach(CompletableFuture::join);
        redis.kill();
        redis.start();
        await().ignoreExceptions()
                .until(() -> node.backlog(queue(node), Optional.empty()).join().length() == 500);
    }

    @Test
    void aRequestWaitsUntilTheFirstAppendOnlyFileIsComplete() {
        RedisProcess redis = closing(RedisProcess.redis("rdb-key-save-delay 1500000"));
        redis.cli("set slow 1");
        redis.cli("config set appendonly yes");
        assertThat(add(node(Stores.server(redis.url()), "one"), "a").join()).isEqualTo(Acceptance.ADDED);
        assertThat(redis.info("aof_rewrite_in_progress")).isEqualTo("0");
    }

    @Test
    void aReplicaThatIsPromotedAfterAnAbsenceIsGivenWhatItMissed() {
        SentinelGroup group = closing(new SentinelGroup());
        group.primary().cli("config set appendonly yes");
        RedisQueue node = node(Stores.server(group.url()), "one");
        node.checkAccepting().join();
        group.replica().kill();
        await().ignoreExceptions().until(() -> add(node, "first").join() != null);
        IntStream.range(1, 50).forEach(i -> add(node, "" + i).join());
        group.primary().kill();
        group.replica().start();
        group.replica().cli("config set appendonly yes");
        await().atMost(Duration.ofSeconds(30))
                .until(() -> group.replica().info("role").equals("master"));
        assertThat(group.replica().cli("xlen " + queue(node))).isEqualTo("0");

        await().ignoreExceptions().until(() -> {
            node.checkAccepting().join();
            return true;
        });
        assertThat(group.replica().cli("xlen " + queue(node))).isEqualTo("50");
    }

    @Test
    void aRequestWaitsWhileTheQueuesSlotMoves() {
        RedisCluster cluster = closing(new RedisCluster(0));
        RedisProcess from = cluster.primaries().get(2);
        RedisProcess to = cluster.primaries().get(0);
        Stream.of(from, to).forEach(shard -> shard.cli("config set appendonly yes"));
        RedisQueue node = node(Stores.cluster(cluster), "one");
        add(node, "before").join();
        String slot = from.cli("cluster keyslot queue");
        to.cli("cluster setslot " + slot + " importing " + from.cli("cluster myid"));
        from.cli("cluster setslot " + slot + " migrating " + to.cli("cluster myid"));

        CompletableFuture<Acceptance> during = add(node, "during");
        from.cli("cluster getkeysinslot " + slot + " 100")
                .lines()
                .forEach(key -> from.cli("migrate 127.0.0.1 " + to.port() + " " + key + " 0 1000"));
        assertThat(during).isNotDone();
        Stream.of(to, from).forEach(shard -> shard.cli("cluster setslot " + slot + " node " + to.cli("cluster myid")));
        assertThat(during.join()).isEqualTo(Acceptance.ADDED);
        assertThat(to.cli("xlen " + queue(node))).isEqualTo("2");
    }

    @Test
    void aDeploymentWithAnotherSecretLeavesABacklogAloneAndSaysWhy() {
        RedisSettings redis =
                Stores.server(closing(RedisProcess.redis("appendonly yes")).url());
        RedisQueue ours = node(redis, "one");
        RedisQueue theirs = node(redis, "two");
        add(ours, "a").join();
        assertThat(theirs.due(10).join().queues()).isEmpty();
        assertThatThrownBy(add(theirs, "b")::join).hasMessageContaining("sluice.key-prefix");
        assertThatThrownBy(theirs.checkAccepting()::join).hasMessageContaining("sluice.key-prefix");
        assertThat(node(redis, "two", "one").due(10).join().queues()).hasSize(1);

        assertThat(theirs.admin().failRoute("orders", "lost secret").join()).isOne();
        String letter = theirs.admin().deadLetters("-", 1).join().get(0).id();
        assertThat(theirs.admin().settle(letter, true).join()).isEqualTo(QueueAdmin.Settled.SECRET_UNKNOWN);
        assertThat(add(theirs, "b").join()).isEqualTo(Acceptance.ADDED);
    }

    @Test
    void aFullRedisIsStillDrained() {
        RedisProcess redis = closing(RedisProcess.redis("appendonly yes"));
        RedisQueue node = node(Stores.server(redis.url()), "one");
        Stream.of("a", "b").forEach(ticket -> add(node, ticket).join());
        redis.cli("config set maxmemory 1");
        assertThat(add(node, "c").handle((added, failure) -> added).join()).isNotEqualTo(Acceptance.ADDED);

        QueueLease lease = node.take(queue(node), LEASE).join().orElseThrow();
        lease.delivered((Entry) lease.next(Range.ALL, 100).join(), new byte[1]).join();
        lease.failed((Entry) lease.next(Range.ALL, 100).join(), "bad").join();
        assertThat(node.admin().totals().join().depths()).isEmpty();
        assertThat(node.admin().totals().join().deadLetters()).isOne();
    }

    @Test
    void refusedRequestsCannotFillTheQueuesWithDeadLetters() {
        RedisQueue node =
                node(Stores.server(closing(RedisProcess.redis("appendonly yes")).url()), "one");
        for (int i = 0; i < 30; i++) {
            assertThat(add(node, i + "x".repeat(100_000)).join()).isEqualTo(Acceptance.ADDED);
            QueueLease lease = node.take(queue(node), LEASE).join().orElseThrow();
            lease.refused((Entry) lease.next(Range.ALL, 1 << 20).join(), new byte[1], "401")
                    .join();
        }
        assertThat(node.admin().totals().join().deadLetters()).isEqualTo(6);
    }

    @Test
    void aNodeThatTakesOverKnowsThatAnAttemptMayHaveArrived() {
        RedisSettings redis =
                Stores.server(closing(RedisProcess.redis("appendonly yes")).url());
        RedisQueue first = node(redis, "one");
        RedisQueue second = node(redis, "one");
        add(first, "a").join();
        QueueLease lost = first.take(queue(first), LEASE).join().orElseThrow();
        assertThat(((Entry) lost.next(Range.ALL, 100).join()).history().unanswered())
                .isZero();
        assertThat(second.take(queue(first), LEASE).join()).isEmpty();

        lost.hold(Duration.ZERO).join();
        QueueLease taken = second.take(queue(first), LEASE).join().orElseThrow();
        assertThat(lost.next(Range.ALL, 100).join()).isEqualTo(QueueLease.Nothing.LEASE_LOST);
        assertThat(((Entry) taken.next(Range.ALL, 100).join()).history().unanswered())
                .isOne();
    }
}
