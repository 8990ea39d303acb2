package dev.sluice.redis;

import static dev.sluice.redis.Stores.admitted;
import static dev.sluice.redis.Stores.charge;
import static dev.sluice.redis.Stores.perHour;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.core.quota.Slots;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.Decision;
import dev.sluice.redis.fixture.DelayingProxy;
import dev.sluice.redis.fixture.Processes;
import dev.sluice.redis.fixture.RedisProcess;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SslOptions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A Redis that answers, but late. The bare store fails a charge in an outage, so each answer shows that there was none. */
@Tag("redis")
class SlowRedisTest {
    @AutoClose
    private final RedisProcess redis = RedisProcess.redis();

    @Test
    void answersThatEachComeWithinTheTimeoutAreNoOutageAndStayExact() {
        try (DelayingProxy slow = new DelayingProxy(redis.port(), Duration.ofMillis(150));
                RedisStore store = Stores.open(Stores.server("redis://127.0.0.1:" + slow.port()))) {
            List<CompletableFuture<Decision>> rates = new ArrayList<>();
            List<CompletableFuture<Decision>> slots = new ArrayList<>();
            for (int i = 0; i < 250; i++) {
                rates.add(store.charge(charge("rate", perHour(100))));
                slots.add(store.charge(charge("slots", new Slots(40, 1_000_000))));
                if (i == 100) {
                    redis.cli("script flush");
                }
                Processes.sleep(10);
            }

            assertThat(rates).filteredOn(answer -> answer.join().admitted()).hasSize(100);
            assertThat(slots).filteredOn(answer -> answer.join().admitted()).hasSize(40);
        }
    }

    @Test
    void whatExceedsTheBacklogFailsAtOnceAndIsNoOutage() {
        RedisSettings patient = new RedisSettings(
                List.of(RedisURI.create(redis.url())), false, SslOptions.create(), "sluice", Duration.ofSeconds(30), 1);
        try (RedisStore store = Stores.open(patient)) {
            redis.freeze();
            List<Charge> one = charge("key", perHour(1_000_000));
            List<CompletableFuture<Decision>> answers = Stream.generate(() -> store.charge(one))
                    .limit(CallBatcher.MAX_BACKLOG + 5000)
                    .toList();
            long failed = answers.stream()
                    .filter(CompletableFuture::isCompletedExceptionally)
                    .count();
            redis.thaw();

            // A heartbeat may hold a place too.
            assertThat(failed).isBetween(5000L, 5010L);
            answers.forEach(answer -> answer.exceptionally(failure -> null).join());
            assertThat(admitted(store, charge("other", perHour(3)), 9)).isEqualTo(3);
            assertThat(Stores.remaining(store, one)).isEqualTo(1_000_000 - answers.size() + failed);
        }
    }
}
