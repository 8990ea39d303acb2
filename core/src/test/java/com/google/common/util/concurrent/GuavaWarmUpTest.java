package com.google.common.util.concurrent;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.google.common.util.concurrent.RateLimiter.SleepingStopwatch;
import dev.sluice.core.memory.MemoryStore;
import dev.sluice.core.quota.Rate;
import dev.sluice.core.quota.WarmUp;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.Rule;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** In Guava's package, because only there can its limiter be given a clock. */
class GuavaWarmUpTest {
    private long nowMicros;

    @ParameterizedTest
    @CsvSource({"2, 4000, 1", "10, 2000, 2", "100, 30000, 3", "7, 1500, 4"})
    void grantsWhenGuavaDoes(int perSecond, long warmUpMillis, long seed) {
        RateLimiter guava = RateLimiter.create(perSecond, warmUpMillis, MILLISECONDS, 3.0, new SleepingStopwatch() {
            @Override
            protected long readMicros() {
                return nowMicros;
            }

            @Override
            protected void sleepMicrosUninterruptibly(long micros) {
                throw new AssertionError("reserving does not sleep");
            }
        });
        MemoryStore sluice = new MemoryStore(() -> nowMicros, 10);
        Rule rule = Rule.of(new WarmUp(Rate.parse(perSecond + "/s"), warmUpMillis * 1000))
                .withMaxWait(Long.MAX_VALUE);
        Random random = new Random(seed);

        for (int request = 1; request <= 500; request++) {
            int cost = 1 + random.nextInt(3);
            long wait = sluice.decide(List.of(new Charge(CounterId.of("k"), rule.withCost(cost))))
                    .waitMicros();
            // Guava cuts off up to two fractions of a microsecond for each request, and Sluice keeps them.
            assertThat(wait).isCloseTo(guava.reserve(cost), within(2L * request));
            nowMicros +=
                    random.nextInt(20) == 0 ? wait + random.nextLong(warmUpMillis * 1200) : random.nextLong(wait + 1);
        }
    }
}
