package dev.sluice.app.forward;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.app.fixture.SocketServer;
import dev.sluice.filters.upstream.ReadTimeout;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.springframework.cloud.gateway.support.TimeoutException;
import reactor.core.publisher.Mono;
import reactor.netty.http.client.HttpClient;

class ReadTimeoutTest {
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
