package dev.sluice.app.forward;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.request.MemoryBudget;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.HttpHeaders;
import org.junit.jupiter.api.Test;

class ResponseHeadMemoryTest {
    private final HttpHeaders head = new DefaultHttpHeaders().add("Large", "x".repeat(10_000));

    @Test
    void aLargeHeadComesOutOfTheBudget() {
        long before = MemoryBudget.NODE.used();
        try (MemoryBudget.Reservation reservation = MemoryBudget.NODE.necessary()) {
            assertThat(new ResponseHeadMemory(() -> reservation).tryHold(head)).isTrue();
            assertThat(MemoryBudget.NODE.used() - before).isGreaterThan(10_000);
            assertThat(head.size()).isOne();
        }
    }

    @Test
    void aHeadThatFindsNoRoomIsFreedAtOnce() {
        MemoryBudget.Reservation spent = MemoryBudget.NODE.necessary();
        spent.close();

        assertThat(new ResponseHeadMemory(() -> spent).tryHold(head)).isFalse();
        assertThat(head.isEmpty()).isTrue();
    }
}
