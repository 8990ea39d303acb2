package dev.sluice.app;

import static dev.sluice.app.fixture.SocketServer.readHead;
import static dev.sluice.app.fixture.SocketServer.segment;
import static dev.sluice.app.fixture.SocketServer.write;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.EchoSocket;
import dev.sluice.app.fixture.Flood;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http;
import dev.sluice.app.fixture.Payload;
import dev.sluice.app.fixture.SocketServer;
import dev.sluice.app.fixture.Upstream;
import dev.sluice.redis.fixture.Certificate;
import dev.sluice.redis.fixture.Processes;
import java.io.IOException;
import java.net.Socket;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.netty.http.Http2SslContextSpec;
import reactor.netty.http.HttpProtocol;
import reactor.netty.http.server.HttpServer;
import reactor.netty.tcp.SslProvider;

/** Calls that last: bodies and WebSockets whose other side stalls, refuses or leaves. */
@Tag("patient")
class StreamingIT {
    private static final String HEAD = " HTTP/1.1\r\nHost: x\r\n";
    private static final String HANDSHAKE = HEAD
            + "Connection: keep-alive, Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
            + "Sec-WebSocket-Key: MDEyMzQ1Njc4OWFiY2RlZg==\r\nSec-WebSocket-Protocol: chat.v1, chat.v2\r\n\r\n";
    private static final String SWITCH = "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\n"
            + "Upgrade: websocket\r\nSec-WebSocket-Accept: x\r\nSec-WebSocket-Protocol: chat.v2\r\n\r\n";
    private static final String ONE_SLOT = "ConcurrencyLimit=1,route";
    private static final int LARGE = 20_000_000;
    private static final Certificate PEM = Certificate.LOCALHOST;

    @AutoClose
    private static final Upstream UPSTREAM = new Upstream("upstream");

    @AutoClose
    private static final Upstream HTTP2 = new Upstream(
            "http2",
            HttpServer.create()
                    .protocol(HttpProtocol.H2, HttpProtocol.HTTP11)
                    .secure(tls -> tls.sslContext((SslProvider.GenericSslContextSpec<?>) Http2SslContextSpec.forServer(
                            PEM.certificate().toFile(), PEM.key().toFile()))));

    @AutoClose
    private static final SocketServer SCRIPTED = new SocketServer(socket -> {
        switch (segment(readHead(socket), 2)) {
            case "silent" -> stallAfter(socket, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n");
            case "partial" -> stallAfter(socket, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nabc");
            case "deaf" -> stallAfter(socket, "");
            case "deaf-socket" -> stallAfter(socket, SWITCH);
            case "denied" -> write(socket, "HTTP/1.1 401 No\r\nContent-Length: 6\r\n\r\ndenied");
            case "echo" -> {
                write(socket, SWITCH + "\r\nhello");
                socket.getInputStream().transferTo(socket.getOutputStream());
            }
            case "talk" -> {
                write(socket, SWITCH);
                for (byte[] part : Payload.parts(LARGE)) {
                    socket.getOutputStream().write(part);
                }
            }
            default -> write(socket, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nok");
        }
    });

    @AutoClose
    private static final GatewayProcess GATEWAY = GatewayProcess.watched(new Config(UPSTREAM.url())
                    .set("sluice.client.stall-timeout", "2s")
                    .set("sluice.access-log", "stdout")
                    .set("server.http2.enabled", true)
                    .stock("httpclient.ssl.trusted-x509-certificates", "['" + PEM.certificate() + "']")
                    .rawRoute(impatient("stalls", SCRIPTED.url(), ONE_SLOT))
                    .rawRoute(impatient("held", UPSTREAM.url(), "BandwidthLimit=50KB/s"))
                    .routeTo("slot", SCRIPTED.url(), ONE_SLOT)
                    .route("tail", ONE_SLOT)
                    .routeTo("secure", "wss://localhost:" + HTTP2.port())
                    .routeTo("dead", Upstream.dead())
                    .routeTo("spare", Upstream.dead(), Config.breaker("fallback: {forward: '" + UPSTREAM.url() + "'}")))
            .ready();

    private static final Http HTTP = GATEWAY.http();

    private static String impatient(String id, String uri, String filter) {
        return "id: %s, uri: '%s', predicates: [Path=/%s/**], filters: ['%s'],".formatted(id, uri, id, filter)
                + " metadata: {read-timeout: 1s, response-timeout: -1}";
    }

    private static void stallAfter(Socket socket, String text) throws IOException {
        write(socket, text);
        Processes.sleep(600_000);
    }

    private static void awaitSlot(String route) {
        await().atMost(Duration.ofSeconds(20))
                .until(() -> HTTP.get(route + "/free").status() == 200);
    }

    @Test
    void anUpstreamThatStallsMidBodyIsTimedOutAndItsSlotFreed() {
        assertThat(HTTP.get("/stalls/silent").status()).isEqualTo(504);
        awaitSlot("/stalls");
        assertThat(Http.readAll(HTTP.open("GET /stalls/partial" + HEAD + "\r\n")))
                .endsWith("\r\nabc");
        awaitSlot("/stalls");
    }

    @Test
    void timeInWhichTheUpstreamIsHeldBackOrGoesOnSendingIsNoStall() {
        CompletableFuture<Http.Response> events = HTTP.getLater("/held", "Do-Events", "20");
        assertThat(HTTP.download("/held", "Do-Size", "150000").join()).isEqualTo(Payload.digest(150_000));
        assertThat(events.join().body()).endsWith("data: 19\n\n");
    }

    @Test
    void anUpstreamThatNeverReadsAnUploadIsTimedOutEvenWithoutAResponseTimeout() {
        try (Flood client = new Flood(GATEWAY.port())) {
            client.open(1, i -> "POST /stalls/deaf" + HEAD + "Content-Length: " + LARGE + "\r\n\r\n", new byte[LARGE])
                    .send(Duration.ofSeconds(10));
            await().until(() -> logged("/stalls/deaf", 504));
            awaitSlot("/stalls");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"Do-Size: " + LARGE, "Do-Header: Content-Type: text/event-stream\r\nDo-Size: " + LARGE})
    void aClientThatStopsReadingLosesItsSlot(String headers) {
        try (Flood client = new Flood(GATEWAY.port())) {
            client.open(1, i -> "GET /tail" + HEAD + headers + "\r\n\r\n");
            await().until(() -> client.answers().containsKey("200"));
            awaitSlot("/tail");
        }
    }

    @Test
    void aWebSocketIsTheUpstreamsOwnAndItsEndIsRecorded() throws IOException {
        try (Socket client = HTTP.open("GET /slot/echo" + HANDSHAKE)) {
            assertThat(readHead(client))
                    .startsWith("HTTP/1.1 101")
                    .containsIgnoringCase("upgrade: websocket")
                    .contains("Sec-WebSocket-Protocol: chat.v2")
                    .doesNotContainIgnoringCase("transfer-encoding");
            String bytes = "not even frames\r\n".repeat(6000);
            write(client, bytes);
            assertThat(new String(client.getInputStream().readNBytes(7 + bytes.length()), ISO_8859_1))
                    .isEqualTo("\r\nhello" + bytes);
            // Quiet is not stalled.
            Processes.sleep(2500);
            assertThat(HTTP.get("/slot/free").status()).isEqualTo(429);
            assertThat(logged("/slot/echo", 101)).isFalse();
        }
        awaitSlot("/slot");
        await().until(() -> logged("/slot/echo", 101));
    }

    @Test
    void allThatAnUpstreamSendsBeforeItClosesArrives() throws IOException {
        try (Socket client = HTTP.open("GET /slot/talk" + HANDSHAKE)) {
            readHead(client);
            assertThat(Payload.digest(client.getInputStream())).isEqualTo(Payload.digest(LARGE));
        }
        awaitSlot("/slot");
    }

    @ParameterizedTest
    @ValueSource(strings = {"/slot/talk", "/slot/deaf-socket", "/stalls/echo"})
    void aWebSocketThatNobodyReadsOrThatOutlastsItsReadTimeoutIsClosed(String path) {
        try (Flood client = new Flood(GATEWAY.port())) {
            byte[] sent = new byte[path.contains("deaf") ? LARGE : 0];
            client.open(1, i -> "GET " + path + HANDSHAKE, sent);
            await().until(() -> client.answers().containsKey("101"));
            client.send(Duration.ofSeconds(10));
            awaitSlot(path.substring(0, path.lastIndexOf('/')));
        }
    }

    @Test
    void aHandshakeIsRefusedAndFallsBackLikeAnyRequest() throws IOException {
        try (Socket client = HTTP.open("GET /slot/denied" + HANDSHAKE)) {
            assertThat(SocketServer.readMessage(client))
                    .startsWith("HTTP/1.1 401")
                    .endsWith("denied");
        }
        awaitSlot("/slot");
        assertThatThrownBy(() -> new EchoSocket(GATEWAY.port(), "/dead")).hasStackTraceContaining("502");
        try (EchoSocket socket = new EchoSocket(GATEWAY.port(), "/spare")) {
            assertThat(socket.echo("hello")).isEqualTo("hello");
        }
    }

    @Test
    void aWebSocketToAnUpstreamThatOffersHttp2UsesHttp1() {
        try (EchoSocket socket = new EchoSocket(GATEWAY.port(), "/secure")) {
            assertThat(socket.echo("hello")).isEqualTo("hello");
        }
        assertThat(HTTP.get("/secure").status()).isEqualTo(400);
    }

    private static boolean logged(String path, int status) {
        return GATEWAY.log().lines().anyMatch(line -> line.contains(path) && line.contains("\"status\":" + status));
    }
}
