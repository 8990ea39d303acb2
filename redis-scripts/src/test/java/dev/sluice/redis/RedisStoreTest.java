package dev.sluice.redis;

import static dev.sluice.redis.Stores.admitted;
import static dev.sluice.redis.Stores.charge;
import static dev.sluice.redis.Stores.perHour;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.core.memory.MemoryStore;
import dev.sluice.core.quota.FixedWindow;
import dev.sluice.core.quota.Quota;
import dev.sluice.core.quota.Rate;
import dev.sluice.core.quota.Slots;
import dev.sluice.core.quota.TokenBucket;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.Decision;
import dev.sluice.core.store.MicroClock;
import dev.sluice.core.store.Rule;
import dev.sluice.core.store.Store;
import dev.sluice.redis.failover.FailoverStore;
import dev.sluice.redis.fixture.Processes;
import dev.sluice.redis.fixture.RedisProcess;
import java.time.ZoneId;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What is particular to Redis, on its own clock. */
@Tag("redis")
class RedisStoreTest {
    @AutoClose
    private final RedisProcess redis = RedisProcess.redis();

    @AutoClose
    private final RedisStore store = Stores.open(Stores.server(redis.url()));

    @ParameterizedTest
    @MethodSource("dev.sluice.core.store.StoreContract#everyRate")
    void aKeyIsSmallExpiresAndHidesItsValue(Quota quota) {
        String value = "secret-api-key".repeat(300);
        admitted(store, charge(value, quota), 64);
        String key = new String(new RedisKeys("sluice").of(CounterId.of(value)), US_ASCII);
        assertThat(key).hasSize(30).doesNotContain("secret");
        assertThat(Long.parseLong(redis.cli("pttl " + key))).isBetween(1L, 120_000L);
    }

    @Test
    void stateThatLivesTenMillisecondsStillLimits() {
        List<Charge> charge = charge("fast", new TokenBucket(Rate.parse("100/s"), 1));
        long start = System.nanoTime();
        long granted = IntStream.range(0, 3000)
                .mapToLong(i -> admitted(store, charge, 1))
                .sum();
        assertThat(granted).isBetween(2L, 1 + NANOSECONDS.toMillis(System.nanoTime() - start) / 10);
    }

    @Test
    void requestsThatArriveTogetherShareCalls() {
        long before = redis.scriptCalls();
        redis.freeze();
        List<CompletableFuture<Decision>> answers = IntStream.range(0, 1000)
                .mapToObj(i -> store.charge(charge("key" + i % 100, perHour(7))))
                .toList();
        redis.thaw();
        assertThat(answers.stream().filter(answer -> answer.join().admitted())).hasSize(700);
        assertThat(redis.scriptCalls() - before).isLessThan(10);
    }

    @Test
    void aFloodOfRefusalsHardlyReachesRedisAndEndsWhenWaitingCouldSucceed() {
        Store front = new FailoverStore(store, new MemoryStore(MicroClock.SYSTEM, 10));
        List<Charge> charge = charge("flood", new TokenBucket(Rate.parse("1/400ms"), 1));
        long before = redis.scriptCalls();
        front.charge(charge).join();
        for (int i = 0; i < 2000; i++) {
            front.charge(charge).join();
        }
        assertThat(redis.scriptCalls() - before).isLessThan(20);

        Processes.sleep(front.charge(charge).join().waitMicros() / 1000 + 1);
        assertThat(front.charge(charge).join().admitted()).isTrue();
    }

    @ParameterizedTest
    @ValueSource(longs = {60, -60, 90 * 86_400, -90 * 86_400})
    void aNodeWhoseClockIsWrongGetsNoExtraQuota(long secondsOff) {
        RedisClock wrong = new RedisClock(null);
        List<Charge> daily = charge("daily", new FixedWindow(Rate.parse("3/week"), ZoneId.of("Asia/Tokyo")));
        try (RedisStore skewed = Stores.open(Stores.server(redis.url()), wrong)) {
            assertThat(admitted(store, daily, 2)).isEqualTo(2);
            wrong.observe(MicroClock.SYSTEM.nowMicros() + SECONDS.toMicros(secondsOff));
            assertThat(admitted(skewed, daily, 9)).isOne();
        }
    }

    @Test
    void slotsAreRenewedWhileHeldAndAnnouncedWhenFreed() throws Exception {
        Rule rule = Rule.of(new Slots(1, SECONDS.toMicros(1))).withMaxWait(1);
        List<Charge> slot = List.of(new Charge(CounterId.of("slot"), rule));
        try (RedisStore other = Stores.open(Stores.server(redis.url()))) {
            CompletableFuture<CounterId> freed = new CompletableFuture<>();
            other.onSlotFreed(freed::complete);
            Decision held = store.charge(slot).join();
            Processes.sleep(2200);
            assertThat(admitted(other, slot, 1)).isZero();

            held.undo();
            assertThat(freed.get(5, SECONDS)).isEqualTo(CounterId.of("slot"));
            assertThat(admitted(other, slot, 5)).isOne();
        }
    }

    @Test
    void heldSlotsAreRestoredToARedisThatRestartsEmpty() {
        List<Charge> slot = charge("slot", new Slots(3, SECONDS.toMicros(60)));
        admitted(store, slot, 2);
        redis.kill();
        await().until(() -> !store.isAvailable());
        redis.start();
        await().until(store::isAvailable);
        assertThat(admitted(store, slot, 5)).isOne();
    }
}
