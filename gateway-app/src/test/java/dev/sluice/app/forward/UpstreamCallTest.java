package dev.sluice.app.forward;

import static dev.sluice.app.forward.FakeOrigin.OK;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.app.forward.FakeNetwork.Peer;
import dev.sluice.app.forward.FakeOrigin.Call;
import dev.sluice.filters.upstream.UpstreamException;
import java.io.IOException;
import java.net.ConnectException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.cloud.gateway.support.TimeoutException;

class UpstreamCallTest {
    @AutoClose
    private final FakeOrigin origin = new FakeOrigin();

    @Test
    void aCallSucceedsWithTheFinalHeadAndItsBodyFollows() {
        Call call = origin.get();
        assertThat(origin.newest().received()).isEqualTo("GET / HTTP/1.1\r\n\r\n");

        origin.newest().send("HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 201 Created\r\nContent-Le");
        assertThat(call.head).isNotDone();
        origin.newest().send("ngth: 4\r\n\r\nha");
        assertThat(call.status()).isEqualTo(201);
        CompletableFuture<String> body = call.body();
        assertThat(body).isNotDone();
        origin.newest().send("lf");

        assertThat(body).isCompletedWithValue("half");
    }

    @Test
    void aRefusedConnectionIsKnownToHaveSentNothing() {
        origin.onDial = dialled -> dialled.setFailure(new IOException("refused"));

        UpstreamException failure = origin.call("POST").failure();

        assertThat(failure.getStatusCode().value()).isEqualTo(502);
        assertThat(failure.isBeforeSending()).isTrue();
    }

    @Test
    void aRequestThatANewConnectionDropsIsNotSentAgain() {
        Call call = origin.get();

        origin.newest().hangUp();

        assertThat(call.failure().isBeforeSending()).isFalse();
        assertThat(origin.connections).hasSize(1);
    }

    @Test
    void anIdempotentRequestIsSentAgainIfAPooledConnectionClosesWithoutAnAnswer() {
        Peer pooled = origin.exchange();
        Call call = origin.get();

        pooled.hangUp();

        assertThat(origin.newest().received()).startsWith("GET /");
        origin.newest().send(OK);
        assertThat(call.body()).isCompletedWithValue("ok");
    }

    @Test
    void itIsSentAgainOnlyOnceHoweverManyConnectionsArePooled() {
        IntStream.range(0, 3).forEach(i -> origin.get());
        List<Peer> pooled = List.copyOf(origin.connections);
        pooled.forEach(peer -> peer.send(OK));
        pooled.forEach(Peer::received);
        Call call = origin.get();

        pooled.stream()
                .filter(peer -> !peer.received().isEmpty())
                .findFirst()
                .orElseThrow()
                .hangUp();
        assertThat(origin.connections).hasSize(4);
        assertThat(origin.newest().received()).startsWith("GET /");
        origin.newest().hangUp();

        assertThat(call.failure().getStatusCode().value()).isEqualTo(502);
        assertThat(origin.connections).hasSize(4);
    }

    @Test
    void aSecondTryThatCannotConnectDoesNotHideThatTheFirstWasSent() {
        Peer pooled = origin.exchange();
        Call call = origin.call("DELETE");
        origin.onDial = dialled -> dialled.setFailure(new ConnectException());

        pooled.hangUp();

        assertThat(call.failure().isBeforeSending()).isFalse();
    }

    @Test
    void aPostThatHasBeenWrittenIsNeverSentAgain() {
        Peer pooled = origin.exchange();
        Call call = origin.call("POST");

        pooled.hangUp();

        assertThat(call.failure().isBeforeSending()).isFalse();
        assertThat(origin.connections).hasSize(1);
    }

    @Test
    void aPostGetsAnotherConnectionIfItsPooledOneClosesBeforeItIsWritten() {
        Peer pooled = origin.exchange();
        origin.loop.execute(pooled.channel::close);

        Call call = origin.call("POST");

        assertThat(pooled.received()).isEmpty();
        assertThat(origin.newest().received()).startsWith("POST /");
        origin.newest().send(OK);
        assertThat(call.status()).isEqualTo(200);
    }

    @ParameterizedTest
    @ValueSource(strings = {"Content-Length: 9\r\n\r\npart", "Transfer-Encoding: chunked\r\n\r\n4\r\npart\r\n"})
    void aResponseThatEndsEarlyNeverLooksWholeAndIsNotAskedForAgain(String rest) {
        Peer pooled = origin.exchange();
        Call call = origin.get();
        pooled.send("HTTP/1.1 200 OK\r\n" + rest);
        CompletableFuture<String> body = call.body();

        pooled.hangUp();

        assertThat(body).isCompletedExceptionally();
        assertThat(origin.connections).hasSize(1);
    }

    @Test
    void aResponseWithoutALengthEndsWithItsConnection() {
        Call call = origin.get();
        origin.newest().send("HTTP/1.0 200 OK\r\n\r\nall of it");
        CompletableFuture<String> body = call.body();
        assertThat(body).isNotDone();

        origin.newest().hangUp();

        assertThat(body).isCompletedWithValue("all of it");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "hello there\r\n\r\n",
                "RTSP/1.0 200 OK\r\n\r\n",
                "HTTP/1.1 200 OK\r\nContent-Length: 2\r\nContent-Length: 3\r\n\r\nok",
                "HTTP/1.1 200 OK\r\nContent-Length: 2\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
                "HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n",
                "HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip\r\n\r\nok",
                "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n\r\n"
            })
    void aResponseWhoseFramingIsInDoubtGets502AndCostsItsConnection(String response) {
        Call call = origin.get();

        origin.newest().send(response);

        assertThat(call.failure().getStatusCode().value()).isEqualTo(502);
        assertThat(origin.newest().isOpen()).isFalse();
    }

    @Test
    void aHeadThatIsTooLargeIsNotAskedForAgain() {
        Peer pooled = origin.exchange();
        Call call = origin.get();

        pooled.send("HTTP/1.1 200 OK\r\nX-Large: " + "x".repeat(100_000) + "\r\n\r\n");

        assertThat(call.failure().getStatusCode().value()).isEqualTo(502);
        assertThat(origin.connections).hasSize(1);
    }

    @Test
    void aClientThatLeavesClosesTheConnectionAndReleasesWhatWasRead() {
        Call call = origin.get();
        origin.newest().send("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\npart");

        call.hangUp();

        assertThat(origin.newest().isOpen()).isFalse();
    }

    @Test
    void aCallThatIsOverCannotCloseTheConnectionOfTheNext() {
        Call first = origin.get();
        origin.newest().send(OK);
        Call second = origin.get();

        first.hangUp();
        origin.connections.get(0).send(OK);

        assertThat(second.body()).isCompletedWithValue("ok");
    }

    @Test
    void silenceIsLimitedWithinAResponseButNotAfterIt() {
        Call whole = origin.get();
        origin.newest().send(OK.substring(0, OK.length() - 1));
        whole.upstream.limitSilence(() -> Duration.ofSeconds(1));
        origin.newest().send("k");
        origin.network.advance(5000);

        Call stalled = origin.get();
        origin.connections.get(0).send(OK.substring(0, OK.length() - 1));
        stalled.upstream.limitSilence(() -> Duration.ofSeconds(1));
        CompletableFuture<String> body = stalled.body();
        origin.network.advance(1000);

        assertThatThrownBy(() -> body.getNow("")).hasCauseInstanceOf(TimeoutException.class);
        assertThat(origin.connections).singleElement().matches(peer -> !peer.isOpen());
    }

    @Test
    void theBytesThatFollowA101GoToTheTunnel() {
        Call call = origin.handshake();
        origin.newest().send("HTTP/1.1 101 Switching Protocols\r\nUpgrade: WebSocket\r\n\r\nfirst frame");
        assertThat(call.status()).isEqualTo(101);
        Peer client = origin.network.open();
        TunnelEnd clientEnd = new TunnelEnd(client.channel, Duration.ofMinutes(1));
        TunnelEnd upstreamEnd = new TunnelEnd(origin.newest().channel, Duration.ofMinutes(1));
        TunnelEnd.join(clientEnd, upstreamEnd);
        client.channel.pipeline().addLast(clientEnd);

        call.upstream.takeConnection().switchTo(upstreamEnd);

        assertThat(client.received()).isEqualTo("first frame");
        call.hangUp();
        assertThat(origin.newest().isOpen()).isTrue();
    }
}
