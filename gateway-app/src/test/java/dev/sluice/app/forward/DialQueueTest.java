package dev.sluice.app.forward;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.util.concurrent.MockTicker;
import io.netty.util.concurrent.Ticker;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class DialQueueTest {
    private final MockTicker clock = Ticker.newMockTicker();
    private final EmbeddedChannel loop = EmbeddedChannel.builder().ticker(clock).build();
    private final List<String> dialled = new ArrayList<>();

    @Test
    void aBurstForOneOriginDoesNotHoldUpAnother() {
        DialQueue flooded = new DialQueue(loop.eventLoop());
        for (int i = 0; i < 3; i++) {
            flooded.add(slowDial("flooded " + i));
        }
        new DialQueue(loop.eventLoop()).add(slowDial("other"));
        assertThat(dialled).isEmpty();

        for (int round = 0; round < 3; round++) {
            loop.runPendingTasks();
        }

        assertThat(dialled).containsExactly("flooded 0", "other", "flooded 1", "flooded 2");
    }

    private Runnable slowDial(String name) {
        return () -> {
            dialled.add(name);
            clock.advance(2, MILLISECONDS);
        };
    }
}
