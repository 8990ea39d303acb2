package dev.sluice.core.admission;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.core.memory.MemoryStore;
import dev.sluice.core.quota.LeakyBucket;
import dev.sluice.core.quota.Quota;
import dev.sluice.core.quota.Rate;
import dev.sluice.core.quota.SlidingWindow;
import dev.sluice.core.quota.Slots;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.Decision;
import dev.sluice.core.store.MicroClock;
import dev.sluice.core.store.Rule;
import dev.sluice.core.store.Verdict;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class LimiterTest {
    private static final long LONG_WAIT = SECONDS.toMicros(30);

    private final ScheduledExecutorService loop = Executors.newSingleThreadScheduledExecutor();
    private final Limiter limiter = new Limiter(new MemoryStore(MicroClock.SYSTEM, 1000));

    private record Request(Admission admission, CompletableFuture<Decision> decision) {}

    @AfterEach
    void stopLoop() {
        loop.shutdownNow();
    }

    @Test
    void aFullWaitingRoomRefusesAtOnceAndAWaiterWhoLeavesFreesAPlace() {
        Claim claim = claim("rate", new LeakyBucket(Rate.parse("1/10s")), LONG_WAIT, 1);
        assertThat(send(claim).decision().join().admitted()).isTrue();
        Request waiter = send(claim);
        assertThat(send(claim).decision().join().admitted()).isFalse();

        onLoop(waiter.admission()::cancel);
        assertThat(send(claim).decision()).isNotDone();
        assertThat(waiter.decision()).isNotDone();
    }

    @Test
    void slotsGoToWaitersInOrderOfArrival() {
        Claim claim = claim("slots", new Slots(1, LONG_WAIT), LONG_WAIT, 100);
        List<Request> requests =
                IntStream.range(0, 20).mapToObj(i -> send(claim)).toList();
        for (int i = 0; i < requests.size(); i++) {
            assertThat(requests.get(i).decision().orTimeout(5, SECONDS).join().admitted())
                    .isTrue();
            assertThat(requests.subList(i + 1, requests.size()))
                    .noneMatch(later -> later.decision().isDone());
            onLoop(requests.get(i).admission()::release);
        }
    }

    @Test
    void aRequestThatGetsNoSlotInTimeIsRefundedItsRate() {
        Claim rate = claim("rate", new SlidingWindow(Rate.parse("2/min"), 60), 0, 1);
        Claim slot = claim("slots", new Slots(1, LONG_WAIT), MILLISECONDS.toMicros(50), 10);
        send(rate, slot);
        assertThat(send(rate, slot).decision().join().admitted()).isFalse();
        assertThat(send(rate).decision().join().admitted()).isTrue();
    }

    @Test
    void aRequestHoldsNoSlotWhileItWaitsForARate() {
        Claim rate = claim("rate", new LeakyBucket(Rate.parse("1/10s")), LONG_WAIT, 10);
        Claim slot = claim("slots", new Slots(1, LONG_WAIT), 0, 1);
        send(rate);
        assertThat(send(rate, slot).decision()).isNotDone();
        assertThat(send(slot).decision().join().admitted()).isTrue();
    }

    @Test
    void aRateOfZeroRefusesAndChargesNoOtherLimit() {
        Claim other = claim("other", new SlidingWindow(Rate.parse("1/min"), 60), 0, 1);
        Claim closed = claim("closed", new SlidingWindow(Rate.parse("0/s"), 60), 0, 1);
        assertThat(send(other, closed).decision().join().verdicts().get(1).outcome())
                .isEqualTo(Verdict.Outcome.NEVER);
        assertThat(send(other).decision().join().admitted()).isTrue();
    }

    /** A charge, and the room in which it would wait. */
    private record Claim(Charge charge, WaitingRoom room) {}

    private static Claim claim(String name, Quota quota, long maxWaitMicros, int places) {
        return new Claim(
                new Charge(CounterId.of(name), Rule.of(quota).withMaxWait(maxWaitMicros)), new WaitingRoom(places));
    }

    private Request send(Claim... claims) {
        Request request = new Request(
                limiter.admission(Stream.of(claims).map(Claim::charge).toList(), index -> claims[index].room(), loop),
                new CompletableFuture<>());
        onLoop(() -> request.admission().start(request.decision()::complete));
        return request;
    }

    private void onLoop(Runnable task) {
        CompletableFuture.runAsync(task, loop).join();
    }
}
