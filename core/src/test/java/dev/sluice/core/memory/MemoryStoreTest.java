package dev.sluice.core.memory;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.core.quota.Rate;
import dev.sluice.core.quota.SlidingWindow;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.Counter;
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
    private final MemoryStore store = new MemoryStore(NOW::get, 1000);

    @Override
    protected Store store() {
        return store;
    }

    @Test
    void aFloodOfNewKeysIsRefusedAndResetsNobody() {
        assertThat(ask("regular")).isEqualTo(Outcome.FITS);
        List<Outcome> flood =
                IntStream.range(0, 5000).mapToObj(i -> ask("flood" + i)).toList();
        assertThat(flood.subList(0, 999)).containsOnly(Outcome.FITS);
        assertThat(flood.subList(999, 5000)).containsOnly(Outcome.UNAVAILABLE);
        assertThat(ask("regular")).isEqualTo(Outcome.EXCEEDED);

        advance(MINUTE + SECOND);
        assertThat(IntStream.range(0, 1000).mapToObj(i -> ask("later" + i))).containsOnly(Outcome.FITS);
    }

    @Test
    @Timeout(value = 30, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
    void threadsThatChargeCountersInEveryOrderGetExactlyTheLimit() {
        Rule rule = Rule.of(new SlidingWindow(Rate.parse("50000/h"), 60));
        List<Charge> charges = Stream.of("a", "b", "c")
                .map(value -> new Charge(Counter.of(value), rule))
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
        Rule rule = Rule.of(new SlidingWindow(Rate.parse("1/min"), 60));
        return store.decide(List.of(new Charge(Counter.of(value), rule)))
                .verdicts()
                .get(0)
                .outcome();
    }
}
