package dev.sluice.redis;

import static dev.sluice.redis.Stores.admitted;
import static dev.sluice.redis.Stores.charge;
import static dev.sluice.redis.Stores.perHour;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.core.memory.MemoryStore;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.MicroClock;
import dev.sluice.core.store.OnStoreFailure;
import dev.sluice.core.store.Rule;
import dev.sluice.core.store.Store;
import dev.sluice.redis.failover.FailoverStore;
import dev.sluice.redis.fixture.Ports;
import dev.sluice.redis.fixture.RedisProcess;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Two nodes on a Redis that fails in each way that {@link Fault} lists. */
@Tag("redis")
class OutageTest {
    private static final Duration RECOVERY = Duration.ofSeconds(2);

    @AutoClose
    private final RedisProcess redis = RedisProcess.redis();

    @AutoClose
    private final RedisStore other = Stores.open(Stores.server(redis.url()));

    @AutoClose
    private final RedisStore shared = Stores.open(Stores.server(redis.url()));

    private final Store node = new FailoverStore(shared, new MemoryStore(MicroClock.SYSTEM, 1000));

    enum Fault {
        FROZEN("no answer within 250 ms|timed out", RedisProcess::freeze, RedisProcess::thaw),
        KILLED("refused", RedisProcess::kill, RedisProcess::start),
        FULL("OOM", redis -> redis.cli("config set maxmemory 1"), redis -> redis.cli("config set maxmemory 0")),
        DEMOTED(
                "READONLY",
                redis -> redis.cli("replicaof 127.0.0.1 " + Ports.free()),
                redis -> redis.cli("replicaof no one")),
        FORBIDDEN(
                "mget",
                redis -> redis.cli("acl setuser default -mget"),
                redis -> redis.cli("acl setuser default +mget")),
        NEW_PASSWORD(
                "AUTH",
                redis -> {
                    redis.cli("config set requirepass new");
                    redis.cli("--no-auth-warning -a new client kill type normal");
                },
                redis -> redis.cli("--no-auth-warning -a new acl setuser default nopass"));

        final String cause;
        final Consumer<RedisProcess> begin;
        final Consumer<RedisProcess> end;

        Fault(String cause, Consumer<RedisProcess> begin, Consumer<RedisProcess> end) {
            this.cause = cause;
            this.begin = begin;
            this.end = end;
        }
    }

    @ParameterizedTest
    @EnumSource
    void aNodeKeepsToItsShareAndIsExactAgainSoonAfter(Fault fault) {
        assertThat(admitted(node, charge("used up", perHour(10)), 10)).isEqualTo(10);
        fault.begin.accept(redis);

        assertThat(admitted(node, charge("during", perHour(10)), 30)).isEqualTo(5);
        assertThat(node.charge(charge("used up", perHour(10))))
                .matches(answer -> answer.isDone() && !answer.join().admitted());
        await().untilAsserted(
                        () -> assertThat(shared.failure()).get().asString().containsPattern("(?i)" + fault.cause));

        fault.end.accept(redis);
        await().atMost(RECOVERY).until(() -> shared.isAvailable() && other.isAvailable());
        assertThat(admitted(node, charge("after", perHour(10)), 30)).isEqualTo(10);
    }

    @Test
    void aKeyThatHasRoomAgainIsNotHeldAsUsedUp() {
        admitted(node, charge("key", perHour(4)), 4);
        assertThat(admitted(node, charge("key", perHour(20)), 1)).isOne();
        redis.kill();

        assertThat(admitted(node, charge("key", perHour(20)), 30)).isEqualTo(10);
    }

    @Test
    void aFlappingRedisHandsOutNoSecondShare() {
        for (long expected : new long[] {5, 0, 0}) {
            redis.kill();
            assertThat(admitted(node, charge("key", perHour(10)), 30)).isEqualTo(expected);
            redis.start();
            await().atMost(RECOVERY).until(shared::isAvailable);
        }
    }

    @ParameterizedTest
    @CsvSource({"LOCAL, 1", "ALLOW, 9", "DENY, 0"})
    void eachRuleFollowsItsOwnPolicy(OnStoreFailure policy, long expected) {
        redis.kill();
        Rule rule = new Rule(perHour(1), 1, 0, Rule.Mode.ENFORCE, policy);
        assertThat(admitted(node, List.of(new Charge(CounterId.of("key"), rule)), 9))
                .isEqualTo(expected);
    }

    /** Without the probe, only the next heartbeat would notice, a second after the start. */
    @Test
    void aCallToTheQueuesEndsWithinTheStoresTimeoutToo() {
        try (RedisStore store = Stores.unstarted(Stores.server(redis.url()), new RedisClock(null))) {
            QueueAdmin queues = store.queues(new RedisQueue.Options(List.of("id"), 1, false))
                    .admin();
            store.start();
            assertThat(queues.totals().join().bytes()).isZero();
            redis.freeze();

            assertThat(queues.totals())
                    .failsWithin(Duration.ofMillis(800))
                    .withThrowableThat()
                    .isNotInstanceOf(TimeoutException.class);
            redis.thaw();
        }
    }

    @Test
    void aFlushedScriptCacheIsNoOutage() {
        admitted(node, charge("key", perHour(10)), 3);
        redis.cli("script flush");
        assertThat(admitted(node, charge("key", perHour(10)), 30)).isEqualTo(7);
    }

    @Test
    void aRedisThatIsAbsentAtTheStartIsFoundLater() {
        redis.kill();
        try (RedisStore late = Stores.open(Stores.server(redis.url()))) {
            assertThat(late.failure()).get().asString().contains("refused");
            redis.start();
            await().atMost(RECOVERY).until(late::isAvailable);
        }
    }
}
