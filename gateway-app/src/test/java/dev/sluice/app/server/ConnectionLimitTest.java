package dev.sluice.app.server;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class ConnectionLimitTest {
    private static final long SERVED = -1;

    private final List<String> closed = new ArrayList<>();
    private final ConnectionLimit limit = new ConnectionLimit(3, 20L * ConnectionLimit.CONNECTION_BYTES);

    private void connectWithHeadOf(String name, int connections) {
        FakeConnection client = connect(name, SERVED);
        client.heldBytes = connections * ConnectionLimit.CONNECTION_BYTES;
        limit.admit(client);
    }

    private FakeConnection connect(String name, long waitedNanos) {
        FakeConnection client = new FakeConnection(name, waitedNanos, 0, closed);
        limit.admit(client);
        return client;
    }

    @Test
    void thoseThatWaitedLongestGiveWayAndTheNewOneOnlyIfNoneWaits() {
        connect("served", SERVED);
        connect("recent", 5);
        connect("old", 9);
        connect("first", 0).waitedNanos = SERVED;
        connect("second", 0).waitedNanos = SERVED;
        connect("third", 0);
        assertThat(closed).containsExactly("old", "recent", "third");
        assertThat(limit.size()).isEqualTo(3);
    }

    @Test
    void oneThatBeganARequestAfterTheRankingStays() {
        connect("oldest", 9);
        FakeConnection woken = connect("woken", 8);
        connect("recent", 5);
        connect("first", 0);
        woken.waitedNanos = SERVED;
        connect("second", 0);
        assertThat(closed).containsExactly("oldest", "recent");
    }

    @Test
    void largeHeadsLeaveRoomForUsualOnes() {
        connectWithHeadOf("large", 10);
        FakeConnection fresh = connect("fresh", 1);
        connectWithHeadOf("also large", 5);
        limit.remove(fresh);
        connectWithHeadOf("usual", 2);
        connectWithHeadOf("also usual", 2);
        assertThat(closed).containsExactly("also large");
    }
}
