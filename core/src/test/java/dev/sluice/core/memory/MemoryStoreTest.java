package dev.sluice.core.memory;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.core.quota.Quota;
import dev.sluice.core.quota.Rate;
import dev.sluice.core.quota.SlidingWindow;
import dev.sluice.core.quota.Slots;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.Rule;
import dev.sluice.core.store.Store;
import dev.sluice.core.store.StoreContract;
import dev.sluice.core.store.Verdict.Outcome;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class MemoryStoreTest extends StoreContract {
    private static final Quota ONE_A_MINUTE = new SlidingWindow(Rate.parse("1/min"), 60);

    private final MemoryStore store = new MemoryStore(NOW::get, 1000);

    @Override
    protected Store store() {
        return store;
    }

    @Test
    void aFloodOfNewKeysIsCountedTogetherAndResetsNobody() {
        assertThat(ask("regular")).isEqualTo(Outcome.FITS);
        List<Outcome> flood =
                IntStream.range(0, 5000).mapToObj(i -> ask("flood" + i)).toList();
        assertThat(flood.subList(0, 1000)).containsOnly(Outcome.FITS);
        assertThat(flood.subList(1000, 5000)).containsOnly(Outcome.EXCEEDED);
        assertThat(ask("regular")).isEqualTo(Outcome.EXCEEDED);

        advance(MINUTE + SECOND);
        assertThat(IntStream.range(0, 1000).mapToObj(i -> ask("later" + i))).containsOnly(Outcome.FITS);
    }

    @Test
    void floodsLeaveOtherLimitsRoomForKeysOfTheirOwn() {
        for (String limit : List.of("a", "b", "c")) {
            IntStream.range(0, 5000).forEach(i -> ask(limit, "flood" + i, ONE_A_MINUTE));
        }

        assertThat(IntStream.range(0, 250).mapToObj(i -> ask("caller" + i))).containsOnly(Outcome.FITS);
    }

    @Test
    void aKeyThatWasCountedInTheOverflowGetsNoFreshCountWhenRoomReturns() {
        IntStream.range(0, 1000).forEach(i -> ask("flood" + i));
        advance(30 * SECOND);
        assertThat(ask("late")).isEqualTo(Outcome.FITS);

        advance(32 * SECOND);
        assertThat(ask("late")).isEqualTo(Outcome.EXCEEDED);
        advance(30 * SECOND);
        assertThat(ask("late")).isEqualTo(Outcome.FITS);
    }

    @Test
    void aFullLimitStopsItsLogsFromGrowingAndStillNeverAdmitsMore() {
        Quota fifty = new SlidingWindow(Rate.parse("50/min"), 60);
        IntStream.range(0, 1000).forEach(i -> ask("limit", "key" + i, fifty));
        for (int second = 1; second < 50; second++) {
            advance(SECOND);
            assertThat(ask("limit", "key0", fifty)).isEqualTo(Outcome.FITS);
        }
        advance(10 * SECOND);
        assertThat(ask("limit", "key0", fifty)).isEqualTo(Outcome.EXCEEDED);

        // A whole log would have let 11 units go by now, one each second.
        advance(11 * SECOND);
        assertThat(IntStream.range(0, 50).filter(i -> ask("limit", "key0", fifty) == Outcome.FITS))
                .hasSizeLessThan(11);
    }

    @Test
    void everyKeyGetsItsOwnSlotsHoweverManyAreHeld() {
        Quota one = new Slots(1, Slots.DEFAULT_LEASE_MICROS);
        assertThat(IntStream.range(0, 3000).mapToObj(i -> ask("slots", "key" + i, one)))
                .containsOnly(Outcome.FITS);
    }

    @Test
    @Timeout(value = 30, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void threadsThatChargeCountersInEveryOrderGetExactlyTheLimit() {
        Rule rule = Rule.of(new SlidingWindow(Rate.parse("50000/h"), 60));
        List<Charge> charges = Stream.of("a", "b", "c")
                .map(value -> new Charge(CounterId.of(value), rule))
                .toList();

        long admitted = IntStream.range(0, 90_000)
                .parallel()
                .filter(i -> store.decide(
                                List.of(charges.get(i % 3), charges.get((i + 1) % 3), charges.get((i + 2) % 3)))
                        .admitted())
                .count();

        assertThat(admitted).isEqualTo(50_000);
    }

    private Outcome ask(String value) {
        return ask("limit", value, ONE_A_MINUTE);
    }

    private Outcome ask(String limit, String value, Quota quota) {
        return store.decide(List.of(new Charge(CounterId.of(value).under(CounterId.of(limit)), Rule.of(quota))))
                .verdicts()
                .get(0)
                .outcome();
    }
}
