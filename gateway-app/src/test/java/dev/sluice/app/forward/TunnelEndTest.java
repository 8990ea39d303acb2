package dev.sluice.app.forward;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.forward.FakeNetwork.Peer;
import java.io.IOException;
import java.time.Duration;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class TunnelEndTest {
    private static final long STALL_MILLIS = 60_000;
    private static final String LARGE = "x".repeat(70_000);

    @AutoClose
    private final FakeNetwork network = new FakeNetwork();

    private final Peer client = network.open();
    private final Peer upstream = network.open();

    @BeforeEach
    void join() {
        TunnelEnd.join(endAt(client), endAt(upstream));
    }

    @Test
    void bytesPassBothWaysHoweverLongTheSocketHasBeenQuiet() {
        client.send("ping");
        network.advance(10 * STALL_MILLIS);
        upstream.send("pong");

        assertThat(upstream.received()).isEqualTo("ping");
        assertThat(client.received()).isEqualTo("pong");
    }

    @Test
    void aSlowReaderHoldsBackOnlyWhatIsSentToItUntilItCatchesUp() {
        client.stopReading();
        upstream.send(LARGE);
        assertThat(upstream.isHeldBack()).isTrue();
        assertThat(client.isHeldBack()).isFalse();

        network.advance(STALL_MILLIS - 1);
        client.resumeReading();
        network.advance(STALL_MILLIS);

        assertThat(upstream.isHeldBack()).isFalse();
        assertThat(client.received()).isEqualTo(LARGE);
        assertThat(client.isOpen()).isTrue();
    }

    @Test
    void bothSidesAreClosedWhenOneTakesNothingForTheStallTimeout() {
        upstream.stopReading();
        client.send(LARGE);

        network.advance(STALL_MILLIS);

        assertThat(upstream.isOpen()).isFalse();
        assertThat(client.isOpen()).isFalse();
    }

    @Test
    void theLastBytesOfASideThatHasClosedAreStillDelivered() {
        client.stopReading();
        upstream.send("goodbye");
        upstream.hangUp();
        assertThat(client.isOpen()).isTrue();

        client.resumeReading();

        assertThat(client.received()).isEqualTo("goodbye");
        assertThat(client.isOpen()).isFalse();
    }

    @Test
    void lastBytesThatNobodyTakesDoNotKeepTheSocketOpen() {
        client.stopReading();
        upstream.send("goodbye");
        upstream.hangUp();

        network.advance(STALL_MILLIS);

        assertThat(client.isOpen()).isFalse();
    }

    @Test
    void anErrorOnOneSideClosesBoth() {
        upstream.channel.pipeline().fireExceptionCaught(new IOException("reset"));
        network.settle();

        assertThat(upstream.isOpen()).isFalse();
        assertThat(client.isOpen()).isFalse();
    }

    private static TunnelEnd endAt(Peer peer) {
        TunnelEnd end = new TunnelEnd(peer.channel, Duration.ofMillis(STALL_MILLIS));
        peer.channel.pipeline().addLast(end);
        return end;
    }
}
