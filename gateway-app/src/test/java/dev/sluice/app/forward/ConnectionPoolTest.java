package dev.sluice.app.forward;

import static dev.sluice.app.forward.FakeOrigin.OK;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.forward.FakeNetwork.Peer;
import dev.sluice.app.forward.FakeOrigin.Call;
import io.netty.util.concurrent.Promise;
import java.net.ConnectException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.cloud.gateway.config.HttpClientProperties;
import org.springframework.cloud.gateway.config.HttpClientProperties.Pool.LeasingStrategy;
import org.springframework.cloud.gateway.config.HttpClientProperties.Pool.PoolType;

class ConnectionPoolTest {
    private static final String HEAD_ONLY = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n";

    @AutoClose
    private final FakeOrigin origin = new FakeOrigin();

    private final FakeNetwork network = origin.network;
    private final HttpClientProperties.Pool settings = origin.properties.getPool();

    @Test
    void aConnectionIsUsedAgainUnlessItsUpstreamSaysClose() {
        Peer first = origin.exchange();

        assertThat(origin.exchange("GET", withHeader("Connection: close"))).isSameAs(first);
        assertThat(first.isOpen()).isFalse();
    }

    @Test
    void aDisabledPoolUsesEachConnectionOnce() {
        settings.setType(PoolType.DISABLED);

        assertThat(origin.exchange().isOpen()).isFalse();
    }

    @ParameterizedTest
    @CsvSource({"FIFO, 0", "LIFO, 1"})
    void theLeasingStrategyChoosesAmongIdleConnections(LeasingStrategy strategy, int chosen) {
        settings.setLeasingStrategy(strategy);
        origin.get();
        origin.get();
        origin.connections.forEach(peer -> peer.send(OK));

        assertThat(origin.exchange()).isSameAs(origin.connections.get(chosen));
    }

    @ParameterizedTest
    @CsvSource({
        "A: b, 55000",
        "'Keep-Alive: max=9, timeout=5', 4000",
        "Keep-Alive: timeout=1, 500",
        "Keep-Alive: timeout=600, 55000"
    })
    void anIdleConnectionIsLeftBeforeItsUpstreamWouldCloseIt(String header, long idleMillis) {
        Peer first = origin.exchange("GET", withHeader(header));

        network.advance(idleMillis - 1);
        assertThat(origin.exchange()).isSameAs(first);
        network.advance(idleMillis);
        assertThat(origin.exchange()).isNotSameAs(first);
        assertThat(first.isOpen()).isFalse();
    }

    @Test
    void maxLifeTimeEndsAConnectionThatIsNeverIdleForLong() {
        settings.setMaxLifeTime(Duration.ofSeconds(3));
        network.advance(60_000);
        Peer first = origin.exchange();

        network.advance(2999);
        assertThat(origin.exchange()).isSameAs(first);
        network.advance(1);
        assertThat(origin.exchange()).isNotSameAs(first);
    }

    @Test
    void idleConnectionsAreClosedWithoutAFurtherRequest() {
        settings.setMaxIdleTime(Duration.ofSeconds(15));
        origin.get();
        Peer busy = origin.newest();
        Peer idle = origin.exchange();

        network.advance(10_000);
        assertThat(idle.isOpen()).isTrue();
        network.advance(10_000);
        assertThat(idle.isOpen()).isFalse();
        busy.send(OK);
        assertThat(origin.exchange()).isSameAs(busy);
    }

    @Test
    void aConnectionRestsForASecondAfterHead() {
        Peer first = origin.exchange("HEAD", HEAD_ONLY);

        network.advance(999);
        assertThat(origin.exchange("GET", withHeader("Connection: close"))).isNotSameAs(first);
        network.advance(1);
        assertThat(origin.exchange()).isSameAs(first);
    }

    @Test
    void aStreamOfHeadRequestsDoesNotOpenAConnectionEach() {
        for (int i = 0; i < 100; i++) {
            origin.exchange("HEAD", HEAD_ONLY);
        }

        assertThat(origin.connections).hasSize(64);
    }

    @Test
    void anUpstreamThatSendsABodyAfterHeadGetsNoConnectionEarly() {
        origin.exchange("HEAD", OK);

        assertThat(Stream.generate(() -> origin.exchange("HEAD", HEAD_ONLY)).limit(70))
                .doesNotHaveDuplicates();
        assertThat(origin.connections).filteredOn(Peer::isOpen).hasSizeLessThanOrEqualTo(65);
        assertThat(origin.exchange()).as("its other responses are not in doubt").isSameAs(origin.exchange());
    }

    @Test
    void afterSurplusBytesEveryConnectionMustRestForAMinute() {
        assertThat(origin.exchange("GET", OK + "more").isOpen()).isFalse();

        network.advance(59_999);
        assertThat(origin.exchange()).isNotSameAs(origin.exchange("GET", withHeader("Connection: close")));
        network.advance(1000);
        assertThat(origin.exchange()).isSameAs(origin.exchange());
    }

    @Test
    void garbageOnAUsedConnectionCountsAsSurplus() {
        Peer pooled = origin.exchange();
        Call call = origin.get();

        pooled.send("left over\r\n" + OK);
        Peer second = origin.newest();
        second.send(OK);

        assertThat(call.body()).isCompletedWithValue("ok");
        assertThat(origin.exchange()).isNotSameAs(second);
    }

    @Test
    void aFarewellAfterALongPauseIsNotHeldAgainstTheUpstream() {
        Peer first = origin.exchange();
        network.advance(1000);

        first.send("HTTP/1.1 408 Request Timeout\r\n\r\n");

        assertThat(first.isOpen()).isFalse();
        assertThat(origin.exchange()).isSameAs(origin.exchange());
    }

    @Test
    void aFixedPoolServesThoseWhoStillWaitInOrder() {
        fixAtOne();
        origin.get();
        Call gone = origin.call("PUT");
        origin.call("DELETE");
        origin.call("OPTIONS");
        Peer only = origin.newest();
        assertThat(only.received()).isEqualTo("GET / HTTP/1.1\r\n\r\n");

        gone.hangUp();
        only.send(OK);
        assertThat(only.received()).isEqualTo("DELETE / HTTP/1.1\r\n\r\n");
        only.send(OK);
        assertThat(only.received()).isEqualTo("OPTIONS / HTTP/1.1\r\n\r\n");
    }

    @Test
    void aWaitForAFixedPoolEndsWith504AtTheAcquireTimeout() {
        fixAtOne();
        settings.setAcquireTimeout(1500L);
        origin.get();
        Call waiter = origin.call("POST");

        network.advance(1499);
        assertThat(waiter.head).isNotDone();
        network.advance(1);

        assertThat(waiter.failure().getStatusCode().value()).isEqualTo(504);
        assertThat(waiter.failure().isBeforeSending()).isTrue();
        assertThat(origin.get().head).isNotDone();
        assertThat(origin.connections).hasSize(1);
    }

    @Test
    void aThousandMayWaitForAFixedPoolAndTheNextGets503() {
        fixAtOne();

        assertThat(Stream.generate(origin::get).limit(1001)).noneMatch(call -> call.head.isDone());
        assertThat(origin.get().failure().getStatusCode().value()).isEqualTo(503);
    }

    @Test
    void aDialThatFailsOrIsAbandonedFreesItsPlaceOnce() {
        fixAtOne();
        List<Promise<UpstreamConnection>> dials = new ArrayList<>();
        origin.onDial = dials::add;
        List<Call> calls = Stream.generate(origin::get).limit(4).toList();

        dials.get(0).setFailure(new ConnectException());
        network.settle();
        calls.get(1).hangUp();

        assertThat(calls.get(0).head).isCompletedExceptionally();
        assertThat(dials).hasSize(3);
        assertThat(dials.get(1).isCancelled()).isTrue();
    }

    @Test
    void aRequestThatIsSentAgainKeepsItsPlaceInAFixedPool() {
        fixAtOne();
        Peer pooled = origin.exchange();
        origin.get();
        origin.call("DELETE");

        pooled.hangUp();

        assertThat(origin.connections).hasSize(2);
        assertThat(origin.newest().received()).isEqualTo("GET / HTTP/1.1\r\n\r\n");
    }

    @Test
    void restingConnectionsDoNotTakeAFixedPoolPastItsSize() {
        fixAtOne();

        origin.exchange("HEAD", HEAD_ONLY);
        origin.exchange("HEAD", HEAD_ONLY);

        assertThat(origin.connections).hasSize(2).filteredOn(Peer::isOpen).hasSize(1);
    }

    @Test
    void webSocketsTakeNoPlaceInAFixedPool() {
        fixAtOne();

        origin.handshake();
        origin.handshake();
        origin.get();

        assertThat(origin.connections).hasSize(3);
    }

    private void fixAtOne() {
        settings.setType(PoolType.FIXED);
        settings.setMaxConnections(1);
    }

    private static String withHeader(String line) {
        return OK.replace("OK\r\n", "OK\r\n" + line + "\r\n");
    }
}
