package dev.sluice.redis;

import static dev.sluice.redis.Stores.admitted;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.core.api.Limits;
import dev.sluice.core.api.NamedLimit;
import dev.sluice.core.api.Permit;
import dev.sluice.core.quota.Rate;
import dev.sluice.core.quota.SlidingWindow;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.Rule;
import dev.sluice.core.store.Store;
import dev.sluice.redis.api.RedisLimits;
import dev.sluice.redis.fixture.Ports;
import dev.sluice.redis.fixture.Processes;
import dev.sluice.redis.fixture.RedisProcess;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The Java API on Redis. */
@Tag("redis")
class RedisLimitsTest {
    private static final SlidingWindow TWELVE = new SlidingWindow(Rate.parse("12/h"), 60);

    @AutoClose
    private final RedisProcess redis = RedisProcess.redis();

    @AutoClose
    private final Limits limits = RedisLimits.connect(redis.url());

    @Test
    void aProcessTakesAShareOnlyOfTheLimitsThatItUses() {
        try (RedisStore service = Stores.openForService(Stores.server(redis.url()));
                Limits own = Stores.limitsOn(service);
                RedisStore gateway = Stores.open(Stores.server(redis.url()));
                Limits other = RedisLimits.connect(redis.url())) {
            NamedLimit mail = own.rate("mail", "user", TWELVE);
            NamedLimit reports = other.rate("reports", "user", TWELVE);
            await().until(() -> gateway.sharers(gateways("mail").get(0).counter()) == 2
                    && gateway.sharers(gateways("reports").get(0).counter()) == 2);
            // The process hears of the gateway with its next heartbeat.
            await().until(() -> service.sharers(gateways("mail").get(0).counter()) == 2);
            redis.kill();

            Store node = Stores.withFailover(gateway);
            assertThat(admitted(node, gateways("login"), 20)).isEqualTo(12);
            assertThat(admitted(node, gateways("mail"), 20)).isEqualTo(6);
            assertThat(IntStream.range(0, 20).filter(i -> mail.tryAcquire("u").isGranted()))
                    .hasSize(6);
            assertThat(IntStream.range(0, 20)
                            .filter(i -> reports.tryAcquire("u").isGranted()))
                    .hasSize(6);
        }
    }

    @Test
    void aSlotThatIsGrantedToACancelledRequestIsFreed() throws InterruptedException {
        NamedLimit exports = limits.slots("exports", "user", 1);
        redis.freeze();
        CompletableFuture<Permit> abandoned = exports.tryAcquireAsync("u");
        assertThat(abandoned.cancel(false)).isTrue();
        redis.thaw();

        assertThat(exports.acquire("u", Duration.ofSeconds(3)).isGranted()).isTrue();
    }

    @Test
    void closingAnswersEveryCallerAndPermitsCanStillBeClosed() {
        NamedLimit exports = limits.slots("exports", "user", 1);
        Permit held = exports.tryAcquire("u");
        CompletableFuture<Permit> waiter = exports.acquireAsync("u", Duration.ofHours(1));
        redis.freeze();
        CompletableFuture<Permit> asked = exports.tryAcquireAsync("v");

        limits.close();
        held.close();

        assertThat(waiter).isCompletedWithValueMatching(permit -> !permit.isGranted());
        assertThat(asked).isCompleted();
    }

    @Test
    void aFloodOfKeysInAnOutageFitsASmallHeapAndSparesOtherLimits() {
        assertThat(Processes.run(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-Xmx48m",
                        "-XX:+UseSerialGC",
                        "-cp",
                        System.getProperty("java.class.path"),
                        Flood.class.getName(),
                        "redis://127.0.0.1:" + Ports.free()))
                .endsWith("1000 other callers admitted");
    }

    private static List<Charge> gateways(String name) {
        CounterId identity = CounterId.ofLimit(CounterId.SHARED, name, "user", TWELVE);
        return List.of(new Charge(CounterId.of("u").under(identity), Rule.of(TWELVE)));
    }

    static final class Flood {
        private Flood() {}

        public static void main(String[] arguments) {
            try (Limits limits = RedisLimits.connect(arguments[0])) {
                NamedLimit flooded = limits.rate("flooded", "user", TWELVE);
                NamedLimit other = limits.rate("other", "user", TWELVE);
                IntStream.range(0, 1_100_000).forEach(i -> flooded.tryAcquire("invented" + i));
                long admitted = IntStream.range(0, 1000)
                        .filter(i -> other.tryAcquire("caller" + i).isGranted())
                        .count();
                System.out.println(admitted + " other callers admitted");
            }
        }
    }
}
