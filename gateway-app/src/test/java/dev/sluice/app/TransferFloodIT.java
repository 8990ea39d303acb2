package dev.sluice.app;

import static dev.sluice.app.fixture.SocketServer.readHead;
import static dev.sluice.app.fixture.SocketServer.segment;
import static dev.sluice.app.fixture.SocketServer.write;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.Flood;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http;
import dev.sluice.app.fixture.Payload;
import dev.sluice.app.fixture.SocketServer;
import dev.sluice.app.fixture.Upstream;
import dev.sluice.redis.fixture.Processes;
import java.io.IOException;
import java.io.OutputStream;
import java.net.Socket;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Hundreds of transfers that do not finish, in a small JVM. {@code -Dclients=4000} makes them thousands. */
@Tag("patient")
class TransferFloodIT {
    private static final int CLIENTS = Integer.getInteger("clients", 400);
    private static final int MEGABYTE = 1 << 20;
    private static final byte[] BLOCK = new byte[MEGABYTE];
    private static final String HEAD = " HTTP/1.1\r\nHost: x\r\n";
    private static final String UPGRADE = "Connection: Upgrade\r\nUpgrade: websocket\r\n";
    private static final String SWITCH = "HTTP/1.1 101 Switching Protocols\r\n" + UPGRADE + "\r\n";
    private static final String RETRY = Config.filter("Retry", "retries: 1, methods: [POST]");
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    private static final AtomicInteger ARRIVED = new AtomicInteger();
    private static volatile CountDownLatch floodEnded = new CountDownLatch(0);

    @AutoClose
    private static final Upstream UPSTREAM = new Upstream("upstream");

    @AutoClose
    private static final SocketServer PEER = new SocketServer(socket -> {
        socket.setSendBufferSize(64 * 1024);
        socket.setReceiveBufferSize(64 * 1024);
        String head = readHead(socket);
        CountDownLatch end = floodEnded;
        ARRIVED.incrementAndGet();
        String start = head.contains("websocket") ? SWITCH : "HTTP/1.1 200 OK\r\nConnection: close\r\n";
        switch (segment(head, 2)) {
            case "read" -> socket.getInputStream().transferTo(OutputStream.nullOutputStream());
            case "endless" -> send(socket, start.equals(SWITCH) ? start : start + "\r\n", Integer.MAX_VALUE);
            case "events" -> send(socket, start + "Content-Type: text/event-stream\r\n\r\n", Integer.MAX_VALUE);
            case "fields" -> send(socket, start + "a:b\r\n".repeat(6000) + "\r\n", Integer.MAX_VALUE);
            case "unended" -> {
                write(socket, start + "a:b\r\n".repeat(9000));
                readHead(socket);
            }
            case "tiny" ->
                write(
                        socket,
                        start + "Content-Type: application/json\r\nTransfer-Encoding: chunked\r\n\r\n"
                                + "1\r\n \r\n".repeat(300_000));
            case "small" -> write(socket, start + "Content-Length: 100000\r\n\r\n" + "x".repeat(100_000));
            default -> {
                write(socket, start.equals(SWITCH) ? start : "");
                Processes.unchecked(() -> {
                    end.await();
                    return null;
                });
            }
        }
    });

    @AutoClose
    private static final GatewayProcess GATEWAY = GatewayProcess.shipped(
                    new Config(PEER.url())
                            .route("plain")
                            .route("rewritten", "RemoveJsonAttributesResponseBody=secret")
                            .route("retried", RETRY)
                            .route("fallback", Config.breaker("fallback: {forward: '" + UPSTREAM.url() + "'}"))
                            .route("throttled", "BandwidthLimit=1MB/s,route")
                            .routeTo("other", UPSTREAM.url(), RETRY),
                    "-Xmx256m",
                    "-XX:MaxDirectMemorySize=" + (CLIENTS > 1000 ? "128m" : "32m"),
                    "-XX:+ExitOnOutOfMemoryError")
            .ready();

    private static final Http HTTP = GATEWAY.http();

    private static void send(Socket socket, String head, int megabytes) throws IOException {
        write(socket, head);
        for (int i = 0; i < megabytes; i++) {
            socket.getOutputStream().write(BLOCK);
        }
    }

    /** Returns what the clients had been answered while the flood stood. */
    private static Map<String, Long> flood(int clients, String head, int bodyBytes) {
        ARRIVED.set(0);
        floodEnded = new CountDownLatch(1);
        try (Flood flood = new Flood(GATEWAY.port())) {
            flood.open(clients, i -> head + "\r\n", new byte[bodyBytes]);
            await().atMost(PATIENCE).until(() -> ARRIVED.get() >= clients);
            flood.send(PATIENCE);
            assertThat(HTTP.send("POST", "/other", "hello").body()).isEqualTo("upstream");
            assertThat(HTTP.download("/other", "Do-Size", "" + MEGABYTE).join()).isEqualTo(Payload.digest(MEGABYTE));
            assertThat(GATEWAY.log()).doesNotContain("OutOfMemory", "no memory");
            return flood.answers();
        } finally {
            floodEnded.countDown();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"PUT /plain/read", "POST /retried/read", "POST /fallback/read"})
    void unfinishedUploadsAreCopiedOnlyWhileTheBudgetLasts(String request) {
        assertThat(flood(CLIENTS, request + HEAD + "Content-Length: " + MEGABYTE + "\r\n", MEGABYTE - 1))
                .containsOnlyKeys("waiting");
        // The budget has come back.
        await().until(() -> {
            int before = UPSTREAM.received("/other/again").size();
            HTTP.send("POST", "/other/again", Payload.chunked(MEGABYTE), "Do-Status", "500");
            return UPSTREAM.received("/other/again").size() == before + 2;
        });
        assertThat(UPSTREAM.last().digest()).isEqualTo(Payload.digest(MEGABYTE));
    }

    @Test
    void aHeldBodyThatIsGivenUpFreesEachPartOnce() {
        assertThat(HTTP.burst(8, "/rewritten/tiny")).allMatch(response -> response.status() >= 400);
        assertThat(HTTP.download("/other", "Do-Size", "" + MEGABYTE).join()).isEqualTo(Payload.digest(MEGABYTE));
        assertThat(GATEWAY.log()).doesNotContain("IllegalReferenceCount");
    }

    @ParameterizedTest
    @ValueSource(strings = {"/plain/fields", "/plain/unended"})
    void largeResponseHeadsAreHeldOnlyWhileTheBudgetLasts(String path) {
        try (Flood flood = new Flood(GATEWAY.port())) {
            flood.open(CLIENTS, i -> "GET " + path + HEAD + "\r\n").send(PATIENCE);
            await().atMost(PATIENCE).until(() -> flood.answers().containsKey("502"));
            assertThat(HTTP.send("POST", "/other", "hello").body()).isEqualTo("upstream");
        }
        await().until(() -> GATEWAY.metric("sluice_budget_used_bytes") == 0);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/plain/endless", "/plain/events"})
    void slowReadersKeepTheirDownloadsAndHoldLittle(String path) {
        assertThat(flood(CLIENTS, "GET " + path + HEAD, 0)).containsOnlyKeys("200");
    }

    @Test
    void uploadsToAnUpstreamThatDoesNotReadHoldLittle() {
        assertThat(flood(CLIENTS, "POST /plain/deaf" + HEAD + "Content-Length: 99000000\r\n", 8 * MEGABYTE))
                .containsOnlyKeys("waiting");
    }

    @ParameterizedTest
    @ValueSource(strings = {"/plain/endless", "/plain/deaf"})
    void webSocketsWhosePeerDoesNotReadAreHeldBack(String path) {
        assertThat(flood(CLIENTS, "GET " + path + HEAD + UPGRADE, 8 * MEGABYTE)).containsOnlyKeys("101");
    }

    @Test
    void cancelledDownloadsCostTheNextOneNothing() {
        flood(Math.max(CLIENTS, 1000), "GET /throttled/endless" + HEAD, 0);
        // Had each kept its grant of a twentieth of a second, this would take most of a minute.
        assertThat(HTTP.getLater("/throttled/small"))
                .succeedsWithin(Duration.ofSeconds(15))
                .extracting(response -> response.body().length())
                .isEqualTo(100_000);
    }
}
