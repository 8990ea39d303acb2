package dev.sluice.app;

import static dev.sluice.app.fixture.Config.rateLimit;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.core.api.Limits;
import dev.sluice.core.api.NamedLimit;
import dev.sluice.core.api.Permit;
import dev.sluice.core.quota.Rate;
import dev.sluice.core.quota.SlidingWindow;
import dev.sluice.redis.api.RedisLimits;
import dev.sluice.redis.fixture.RedisProcess;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** Limits inside a service, alone and shared with a gateway. */
class JavaApiIT {
    @Test
    void aServiceAndAGatewayShareOneNamedLimit() {
        try (RedisProcess redis = RedisProcess.redis();
                GatewayProcess gateway = GatewayProcess.shipped(new Config("no://op")
                                .set("spring.data.redis.url", redis.url())
                                .route(
                                        "search",
                                        rateLimit("name: searches, shared: true, key: 'header:X-Api-Key', rate: 5/h"),
                                        "Respond=200"))
                        .ready();
                Limits limits = RedisLimits.connect(redis.url())) {
            NamedLimit searches = limits.rate(
                    "searches", "header:x-api-key", new SlidingWindow(Rate.parse("5/h"), SlidingWindow.DEFAULT_SLICES));

            assertThat(searches.costing(3).tryAcquire("k").remaining()).isEqualTo(2);
            assertThat(gateway.http().statuses(3, "/search", "X-Api-Key", "k")).containsExactly(200, 200, 429);
            Permit refused = searches.tryAcquireAsync("k").join();
            assertThat(refused.isGranted()).isFalse();
            assertThat(refused.retryAfter()).isPresent();
        }
    }

    @Test
    void aClosedPermitHandsItsSlotToAWaiter() throws InterruptedException {
        try (Limits limits = Limits.inMemory()) {
            NamedLimit exports = limits.slots("exports", "user", 1);
            Permit held = exports.tryAcquire("u");
            assertThat(exports.acquire("u", Duration.ofMillis(20)).isGranted()).isFalse();
            CompletableFuture<Permit> waiter = exports.acquireAsync("u", Duration.ofSeconds(20));

            held.close();
            assertThat(waiter.join().isGranted()).isTrue();
        }
    }
}
