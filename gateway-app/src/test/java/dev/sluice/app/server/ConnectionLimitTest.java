package dev.sluice.app.server;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class ConnectionLimitTest {
    private static final long SERVED = -1;

    private final List<String> closed = new ArrayList<>();
    private final ConnectionLimit limit = new ConnectionLimit(3, 20L * ConnectionLimit.CONNECTION_BYTES);

    private final class Client implements ConnectionLimit.Member {
        private final String name;
        private long waitedNanos;
        private int headBytes;

        Client(String name, long waitedNanos) {
            this.name = name;
            this.waitedNanos = waitedNanos;
        }

        void sendHeadOf(int connections) {
            headBytes = connections * ConnectionLimit.CONNECTION_BYTES;
            limit.admit(this);
        }

        @Override
        public int headBytes() {
            return headBytes;
        }

        @Override
        public long waitedNanos() {
            return waitedNanos;
        }

        @Override
        public void closeIfWaited(long nanos) {
            close();
        }

        @Override
        public void close() {
            closed.add(name);
        }
    }

    private Client connect(String name, long waitedNanos) {
        Client client = new Client(name, waitedNanos);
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
        Client woken = connect("woken", 8);
        connect("recent", 5);
        connect("first", 0);
        woken.waitedNanos = SERVED;
        connect("second", 0);
        assertThat(closed).containsExactly("oldest", "recent");
    }

    @Test
    void largeHeadsLeaveRoomForUsualOnes() {
        connect("large", SERVED).sendHeadOf(10);
        connect("also large", SERVED).sendHeadOf(5);
        connect("usual", SERVED).sendHeadOf(2);
        connect("also usual", SERVED).sendHeadOf(2);
        assertThat(closed).containsExactly("also large");
    }
}
