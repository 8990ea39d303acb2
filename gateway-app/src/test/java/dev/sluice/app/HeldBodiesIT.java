package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http;
import dev.sluice.app.fixture.SocketServer;
import dev.sluice.app.fixture.Upstream;
import java.io.IOException;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Stock filters that hold whole bodies are given more of them than the node has memory for. */
@Tag("patient")
class HeldBodiesIT {
    private static final int REQUESTS = 200;
    private static final String BYTES = "1000000";

    @AutoClose
    private static final Upstream UPSTREAM = new Upstream("upstream");

    @AutoClose
    private static final GatewayProcess GATEWAY = GatewayProcess.shipped(
                    new Config(UPSTREAM.url())
                            .route("cached", "LocalResponseCache=10m,500MB")
                            .route("held", Config.filter("CacheRequestBody", "bodyClass: java.lang.String"))
                            .route("other"),
                    "-Xmx128m",
                    "-XX:+ExitOnOutOfMemoryError")
            .ready();

    private static final Http HTTP = GATEWAY.http();

    private final List<Socket> clients = new ArrayList<>();

    @AfterEach
    void disconnect() throws IOException {
        for (Socket client : clients) {
            client.close();
        }
    }

    @Test
    void aCacheStaysWithinTheHeapWhateverItsSize() {
        for (int i = 0; i < REQUESTS; i++) {
            assertThat(HTTP.download("/cached/" + i, "Do-Size", BYTES).join()).startsWith(BYTES + ":");
        }
    }

    @Test
    void clientsThatDoNotReadACachedResponseLeaveRoomForOthers() throws IOException {
        String whole = HTTP.download("/cached/slow", "Do-Size", BYTES).join();
        for (int i = 0; i < REQUESTS; i++) {
            clients.add(HTTP.open("GET /cached/slow HTTP/1.1\r\nHost: x\r\nDo-Size: " + BYTES + "\r\n\r\n"));
            SocketServer.readHead(clients.get(i));
        }
        assertThat(GATEWAY.metric("sluice_budget_used_bytes")).isGreaterThan(5_000_000);

        assertThat(HTTP.download("/cached/slow", "Do-Size", BYTES).join()).isEqualTo(whole);
    }

    @Test
    void aBodyInTinyChunksIsChargedForEach() {
        await().until(() -> GATEWAY.metric("sluice_budget_used_bytes") == 0);
        Socket client = HTTP.open(
                "POST /held HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n" + "1\r\nx\r\n".repeat(20_000));
        clients.add(client);
        await().until(() -> GATEWAY.metric("sluice_budget_used_bytes") >= 20_000 * 100);
    }

    @Test
    void unfinishedBodiesLeaveRoomForOthers() throws IOException {
        String part = "x".repeat(900_000);
        for (int i = 0; i < REQUESTS; i++) {
            Socket client = HTTP.open("POST /held HTTP/1.1\r\nHost: x\r\nContent-Length: " + BYTES + "\r\n\r\n");
            clients.add(client);
            try {
                SocketServer.write(client, part);
            } catch (IOException refused) {
                client.close();
            }
        }

        assertThat(HTTP.send("POST", "/other", "small").status()).isEqualTo(200);
    }
}
