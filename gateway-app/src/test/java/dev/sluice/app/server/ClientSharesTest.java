package dev.sluice.app.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.server.ClientShares.Share;
import dev.sluice.engine.request.Client;
import dev.sluice.engine.request.ClientFinder;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ClientSharesTest {
    private static final long SERVED = -1;

    private final List<String> closed = new ArrayList<>();
    private final ClientShares shares =
            new ClientShares(new ConnectionLimit(100, 100L * ConnectionLimit.CONNECTION_BYTES));

    private Share take(String address, long waitedNanos, int headBytes) {
        InetAddress peer = ClientFinder.address(address);
        return shares.take(
                new Client(peer, false, peer, 64), new FakeConnection(address, waitedNanos, headBytes, closed));
    }

    private List<Share> takeAll(String address, int headBytes) {
        return Stream.generate(() -> take(address, SERVED, headBytes))
                .limit(200)
                .takeWhile(Objects::nonNull)
                .toList();
    }

    @Test
    void eachClientLeavesRoomForTheNextAndCanHaveAgainWhatItGaveBack() {
        List<Share> first = takeAll("192.0.2.1", 0);
        List<Share> second = takeAll("192.0.2.2", 0);
        assertThat(first).hasSize(90);
        assertThat(second).hasSize(8);
        assertThat(take("192.0.2.1", SERVED, 0)).isNull();

        Stream.concat(first.stream(), second.stream()).forEach(Share::release);
        assertThat(takeAll("192.0.2.2", 0)).hasSize(90);
        assertThat(closed).isEmpty();
    }

    @Test
    void anIpv6NetworkIsOneClient() {
        takeAll("2001:db8::1", 0);
        assertThat(take("2001:db8::2", SERVED, 0)).isNull();
        assertThat(take("2001:db8:1::2", SERVED, 0)).isNotNull();
    }

    @Test
    void aLargeHeadCountsAsSeveralConnections() {
        assertThat(takeAll("192.0.2.1", ConnectionLimit.CONNECTION_BYTES + ConnectionLimit.USUAL_HEAD_BYTES))
                .hasSize(45);
    }

    @Test
    void aStalledRequestGivesWayToAnotherFromItsAddress() {
        for (int i = 0; i < 90; i++) {
            take("192.0.2.1", 5, 0);
        }
        assertThat(closed).isEmpty();
        assertThat(take("192.0.2.1", SERVED, 0)).isNotNull();
        assertThat(closed).hasSize(1);
    }
}
