package dev.sluice.redis;

import static dev.sluice.redis.Stores.admitted;
import static dev.sluice.redis.Stores.charge;
import static dev.sluice.redis.Stores.perHour;
import static dev.sluice.redis.Stores.remaining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.core.memory.UsageLog.Usage;
import dev.sluice.core.quota.FixedWindow;
import dev.sluice.core.quota.Quota;
import dev.sluice.core.quota.Rate;
import dev.sluice.core.quota.Slots;
import dev.sluice.core.quota.TokenBucket;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.Decision;
import dev.sluice.core.store.OnStoreFailure;
import dev.sluice.core.store.Rule;
import dev.sluice.core.store.Store;
import dev.sluice.redis.fixture.RedisProcess;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What an outage admitted reaches Redis afterwards: once, and in its own window. */
@Tag("redis")
class OutageWriteBackTest {
    private static final long MINUTE = 60_000_000;
    private static final Quota MONTHLY = new FixedWindow(Rate.parse("1000/month"), ZoneOffset.UTC);

    /** Far ahead of the real time, so that Redis expires nothing by itself. */
    private final AtomicLong now =
            new AtomicLong(Instant.parse("2100-01-31T23:00:00Z").toEpochMilli() * 1000);

    @AutoClose
    private final RedisProcess redis = RedisProcess.redis();

    @AutoClose
    private final RedisStore shared = Stores.open(Stores.server(redis.url()), now::get);

    private final Store node = Stores.withFailover(shared);

    @ParameterizedTest
    @EnumSource(names = {"LOCAL", "ALLOW"})
    void whatWasAdmittedIsChargedOnceAndWhatWasRefundedIsNot(OnStoreFailure policy) {
        List<List<Charge>> limits = List.of(
                under(policy, "fixed", MONTHLY),
                under(policy, "sliding", perHour(1000)),
                under(policy, "bucket", new TokenBucket(Rate.parse("1000/month"), 1000)));
        limits.forEach(limit -> admitted(node, limit, 100));

        for (long left : new long[] {870, 840}) {
            beginOutage();
            for (List<Charge> limit : limits) {
                assertThat(admitted(node, limit, 30)).isEqualTo(30);
                node.charge(limit).join().undo();
            }
            endOutage();
            await().untilAsserted(() -> assertThat(limits)
                    .extracting(limit -> remaining(shared, limit))
                    .containsOnly(left));
        }
    }

    @Test
    void aCallThatRedisRunsAfterItsTimeoutIsNotChargedAgain() {
        List<Charge> monthly = charge("key", MONTHLY);
        redis.freeze();
        IntStream.range(0, 10).forEach(i -> admitted(node, monthly, 1));
        redis.thaw();

        // The first was on its way and runs now. Only the other nine are written back.
        await().ignoreExceptions().during(Duration.ofMillis(300)).until(() -> remaining(shared, monthly) == 990);
    }

    @Test
    void nothingIsChargedIntoALaterWindow() {
        List<Charge> monthly = charge("fixed", MONTHLY);
        List<Charge> hourly = charge("sliding", perHour(1000));
        beginOutage();
        for (int minutes : new int[] {30, 40, 0}) {
            admitted(node, monthly, 10);
            admitted(node, hourly, 10);
            now.addAndGet(minutes * MINUTE);
        }
        endOutage();

        await().until(() -> remaining(shared, monthly) == 990 && remaining(shared, hourly) == 980);
        now.addAndGet(20 * MINUTE);
        assertThat(remaining(shared, hourly)).isEqualTo(990);
    }

    @Test
    void redisItselfPlacesLateUnitsByTheirTime() {
        List<Charge> hourly = charge("sliding", perHour(100));
        List<Charge> monthly = charge("fixed", MONTHLY);
        List<Charge> bucket = charge("bucket", new TokenBucket(Rate.parse("60/h"), 60));
        now.addAndGet(70 * MINUTE);
        admitted(shared, hourly, 1);
        int[][] minutesAgoAndUnits = {{10, 2}, {50, 4}, {30, 8}, {30, 16}, {60, 32}};
        for (int[] late : minutesAgoAndUnits) {
            for (List<Charge> limit : List.of(hourly, monthly)) {
                shared.chargeLate(new Usage(limit.get(0), now.get() - late[0] * MINUTE, late[1]))
                        .join();
            }
        }
        shared.chargeLate(new Usage(bucket.get(0), now.get(), 5000)).join();

        assertThat(remaining(shared, monthly)).isEqualTo(998);
        assertThat(IntStream.range(0, 7).mapToLong(i -> {
                    long left = remaining(shared, hourly);
                    now.addAndGet(10 * MINUTE);
                    return left;
                }))
                .containsExactly(69L, 73L, 73L, 97L, 97L, 99L, 100L);
        assertThat(remaining(shared, bucket)).isEqualTo(60);
    }

    @Test
    void aSlotTakenInAnOutageCountsUntilItIsFreed() {
        List<Charge> slot = charge("slot", new Slots(3, 60 * MINUTE));
        beginOutage();
        Decision held = node.charge(slot).join();
        endOutage();
        await().until(() -> remaining(shared, slot) == 2);

        held.undo();
        await().until(() -> remaining(shared, slot) == 3);
    }

    @Test
    void aFloodOnOneLimitLeavesAnothersChargesWhole() {
        CounterId flooded = CounterId.of("flooded");
        List<Charge> honest = List.of(new Charge(CounterId.of("key").under(CounterId.of("honest")), Rule.of(MONTHLY)));
        beginOutage();
        IntStream.range(0, 20_000)
                .forEach(i -> node.charge(List.of(new Charge(
                        CounterId.of("key" + i).under(flooded),
                        new Rule(MONTHLY, 1, 0, Rule.Mode.ENFORCE, OnStoreFailure.ALLOW)))));
        admitted(node, honest, 7);
        endOutage();

        await().until(() -> remaining(shared, honest) == 993);
        await().untilAsserted(
                        () -> assertThat(Integer.parseInt(redis.cli("dbsize"))).isBetween(1000, 1010));
    }

    private static List<Charge> under(OnStoreFailure policy, String key, Quota quota) {
        return List.of(new Charge(CounterId.of(key), new Rule(quota, 1, 0, Rule.Mode.ENFORCE, policy)));
    }

    /** One in which Redis keeps its data. */
    private void beginOutage() {
        redis.cli("acl setuser default -mget");
        assertThat(shared.charge(charge("probe", MONTHLY))).failsWithin(Duration.ofSeconds(5));
    }

    private void endOutage() {
        redis.cli("acl setuser default +mget");
        await().until(shared::isAvailable);
    }
}
