package dev.sluice.engine.request;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.request.MemoryBudget.Reservation;
import java.net.InetAddress;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class MemoryBudgetTest {
    private static final int SMALL = 64 * 1024;
    private static final int LARGE = 2 * SMALL;

    private final MemoryBudget budget = new MemoryBudget(200L * SMALL);

    private static List<Reservation> fill(Supplier<Reservation> kind, int bytes) {
        return Stream.generate(kind)
                .limit(1000)
                .takeWhile(reservation -> reservation.tryGrow(bytes))
                .toList();
    }

    private Supplier<Reservation> of(String address) {
        InetAddress peer = ClientFinder.address(address);
        return () -> budget.necessaryFor(new Client(peer, false, peer, 64));
    }

    @Test
    void optionalCopiesGiveWayToNecessaryOnesAndLargeOnesToSmallOnes() {
        assertThat(fill(budget::optional, LARGE)).hasSize(50);
        assertThat(fill(budget::optional, SMALL)).hasSize(25);
        assertThat(fill(budget::necessary, LARGE)).hasSize(12);
        assertThat(fill(budget::necessary, SMALL)).hasSize(51);
        assertThat(budget.used()).isEqualTo(budget.capacity());
        assertThat(budget.refusals()).isEqualTo(4);
    }

    @Test
    void oneClientLeavesRoomForOthersAndCanHaveAgainWhatItGaveBack() {
        List<Reservation> first = fill(of("192.0.2.1"), SMALL);
        assertThat(first).hasSize(180);
        assertThat(of("192.0.2.2").get().tryGrow(SMALL)).isTrue();

        first.forEach(Reservation::close);
        first.forEach(Reservation::close);
        assertThat(budget.used()).isEqualTo(SMALL);
        assertThat(first.get(0).tryGrow(1)).isFalse();
        assertThat(fill(of("192.0.2.1"), SMALL)).hasSize(179);
    }
}
