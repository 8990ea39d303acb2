package dev.sluice.core.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.sluice.core.quota.Rate;
import dev.sluice.core.quota.TokenBucket;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The Java API, in memory. */
class LimitsTest {
    @AutoClose
    private final Limits limits = Limits.inMemory();

    @Test
    void aRateCountsEachValueApartAndSaysWhenToComeBack() {
        NamedLimit mail = limits.rate("mail", "user", new TokenBucket(Rate.parse("1/h"), 3));

        assertThat(mail.costing(2).tryAcquire("a").remaining()).isOne();
        Permit refused = mail.costing(2).tryAcquire("a");
        assertThat(refused.isGranted()).isFalse();
        assertThat(refused.retryAfter().orElseThrow()).isBetween(Duration.ofMinutes(59), Duration.ofHours(1));
        assertThat(mail.tryAcquireAsync("b").join().remaining()).isEqualTo(2);
    }

    @Test
    void aCostThatCanNeverFitIsRefusedWithNoTimeToComeBack() throws InterruptedException {
        NamedLimit tooDear = limits.rate("mail", "user", new TokenBucket(Rate.parse("1/s"), 3))
                .costing(4);

        assertThat(List.of(tooDear.tryAcquire("a"), tooDear.acquire("a", Duration.ofHours(1))))
                .noneMatch(Permit::isGranted)
                .allMatch(permit -> permit.retryAfter().isEmpty());
    }

    @Test
    void aClosedPermitHandsItsSlotToAWaiterAndOnlyOnce() throws InterruptedException {
        NamedLimit exports = limits.slots("exports", "user", 1);
        Permit held = exports.tryAcquire("u");
        assertThat(exports.acquire("u", Duration.ofMillis(20)).isGranted()).isFalse();

        CompletableFuture<Permit> waiter = exports.acquireAsync("u", Duration.ofSeconds(20));
        held.close();
        assertThat(waiter.join().isGranted()).isTrue();
        held.close();
        assertThat(exports.tryAcquire("u").isGranted()).isFalse();
    }

    @Test
    void closingRefusesThoseWhoWaitAndLaterCallsSayWhyTheyFail() {
        NamedLimit exports = limits.slots("exports", "user", 1);
        NamedLimit mail = limits.rate("mail", "user", new TokenBucket(Rate.parse("1/h"), 1));
        Permit held = exports.tryAcquire("u");
        mail.tryAcquire("u");
        List<CompletableFuture<Permit>> waiters =
                List.of(exports.acquireAsync("u", Duration.ofHours(2)), mail.acquireAsync("u", Duration.ofHours(2)));

        limits.close();
        held.close();

        assertThat(waiters).allMatch(waiter -> waiter.isDone() && !waiter.join().isGranted());
        assertThatIllegalStateException().isThrownBy(() -> mail.tryAcquire("v")).withMessageContaining("closed");
        assertThatIllegalStateException()
                .isThrownBy(() -> exports.acquire("v", Duration.ofSeconds(1)))
                .withMessageContaining("closed");
    }

    @Test
    void aWaiterThatIsGivenADefaultAnswerTakesNoSlot() throws InterruptedException {
        NamedLimit exports = limits.slots("exports", "user", 1);
        Permit held = exports.tryAcquire("u");
        exports.acquireAsync("u", Duration.ofSeconds(20)).complete(exports.tryAcquire("u"));
        held.close();

        assertThat(exports.acquire("u", Duration.ofSeconds(5)).isGranted()).isTrue();
    }

    @Test
    void aCancelledWaiterTakesNoSlot() throws InterruptedException {
        NamedLimit exports = limits.slots("exports", "user", 1);
        Permit held = exports.tryAcquire("u");
        exports.acquireAsync("u", Duration.ofSeconds(20)).cancel(false);
        held.close();

        assertThat(exports.acquire("u", Duration.ofSeconds(20)).isGranted()).isTrue();
    }
}
