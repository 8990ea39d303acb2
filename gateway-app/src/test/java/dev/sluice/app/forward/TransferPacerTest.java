package dev.sluice.app.forward;

import static dev.sluice.app.forward.TransferPacer.TURNS_IN_A_ROUND;
import static dev.sluice.app.forward.TransferPacer.TURN_BYTES;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.util.concurrent.MockTicker;
import io.netty.util.concurrent.Ticker;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class TransferPacerTest {
    private final MockTicker clock = Ticker.newMockTicker();
    private final EmbeddedChannel loop = EmbeddedChannel.builder().ticker(clock).build();
    private final List<String> resumed = new ArrayList<>();

    @Test
    void transfersPastARoundsTurnsWaitAndGoOnInOrder() {
        useUpTheRound();
        TransferPacer first = moving("first", TURN_BYTES);
        TransferPacer second = moving("second", TURN_BYTES);
        assertThat(List.of(first, second)).allMatch(TransferPacer::isWaiting);

        endRound();

        assertThat(resumed).containsExactly("first", "second");
        assertThat(List.of(first, second)).noneMatch(TransferPacer::isWaiting);
    }

    @Test
    void aSmallBodyNeverWaits() {
        useUpTheRound();

        assertThat(moving("small", 10_000).isWaiting()).isFalse();
    }

    @Test
    void manyTinyPartsCountAsALongTransfer() {
        useUpTheRound();
        TransferPacer chunks = moving("chunks", 1);

        for (int i = 0; i < 100; i++) {
            chunks.count(1);
        }

        assertThat(chunks.isWaiting()).isTrue();
    }

    @Test
    void aTransferThatHasEndedLeavesTheLine() {
        useUpTheRound();
        moving("ended", TURN_BYTES).reset();
        moving("next", TURN_BYTES);

        endRound();

        assertThat(resumed).containsExactly("next");
    }

    private void useUpTheRound() {
        for (int i = 0; i < TURNS_IN_A_ROUND; i++) {
            assertThat(moving("early", TURN_BYTES).isWaiting()).isFalse();
        }
    }

    private TransferPacer moving(String name, int bytes) {
        TransferPacer pacer = new TransferPacer(loop.eventLoop(), () -> resumed.add(name));
        pacer.count(bytes);
        return pacer;
    }

    private void endRound() {
        clock.advance(1, MILLISECONDS);
        loop.runPendingTasks();
    }
}
