package dev.sluice.app.forward;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.app.fixture.SocketServer;
import dev.sluice.filters.upstream.ReadTimeout;
import java.time.Duration;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.cloud.gateway.support.TimeoutException;
import reactor.core.publisher.Mono;
import reactor.netty.http.client.HttpClient;

class ReadTimeoutTest {
    @AutoClose
    private final FakeNetwork network = new FakeNetwork();

    private final FakeNetwork.Peer upstream = network.open();

    @BeforeEach
    void limitSilence() {
        network.advance(5000);
        upstream.channel.pipeline().addLast(new ReadTimeout(Duration.ofSeconds(1)));
    }

    @Test
    void silenceCountsFromTheLastBytesRead() {
        network.advance(600);
        upstream.send("part");

        assertFailsAfter(1000);
    }

    @Test
    void anUploadThatGoesOnIsNoSilence() {
        network.advance(600);
        upstream.channel.writeAndFlush(network.buffer("part"));

        assertFailsAfter(1000);
    }

    @Test
    void timeInWhichTheUpstreamIsHeldBackDoesNotCount() {
        upstream.channel.config().setAutoRead(false);
        network.advance(60_000);
        network.advance(600);
        upstream.channel.config().setAutoRead(true);

        assertFailsAfter(1000);
    }

    @Test
    void itLeavesNoTimerOnAConnectionThatGoesBackToItsPool() {
        upstream.channel.pipeline().remove(ReadTimeout.class);

        assertThat(upstream.channel.runScheduledPendingTasks()).isEqualTo(-1);
    }

    private void assertFailsAfter(long millis) {
        network.advance(millis - 1);
        assertThat(upstream.isOpen()).isTrue();
        network.advance(1);
        assertThatThrownBy(upstream.channel::checkException).isInstanceOf(TimeoutException.class);
        assertThat(upstream.isOpen()).isFalse();
    }

    /** The starter forwards with this client. */
    @Test
    void aStalledBodyFailsOnTheStockClientToo() {
        try (SocketServer upstream = new SocketServer(socket -> {
            SocketServer.readHead(socket);
            SocketServer.write(socket, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nabc");
            SocketServer.readHead(socket);
        })) {
            Mono<Void> call = HttpClient.create()
                    .get()
                    .uri(upstream.url())
                    .responseConnection((response, connection) -> connection
                            .addHandlerFirst(new ReadTimeout(Duration.ofMillis(100)))
                            .inbound()
                            .receive())
                    .then();
            assertThatThrownBy(() -> call.block(Duration.ofSeconds(20))).hasCauseInstanceOf(TimeoutException.class);
        }
    }
}
