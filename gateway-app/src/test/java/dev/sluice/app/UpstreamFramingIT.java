package dev.sluice.app;

import static dev.sluice.app.fixture.SocketServer.readHead;
import static dev.sluice.app.fixture.SocketServer.readMessage;
import static dev.sluice.app.fixture.SocketServer.segment;
import static dev.sluice.app.fixture.SocketServer.write;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.FaultyUpstream;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http;
import dev.sluice.app.fixture.SocketServer;
import dev.sluice.app.fixture.Upstream;
import dev.sluice.redis.fixture.Processes;
import java.io.IOException;
import java.net.Socket;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Where each message to or from an upstream ends, and that no caller gets the bytes or the failure of another. */
@Tag("patient")
class UpstreamFramingIT {
    private static final String HEAD = " HTTP/1.1\r\nHost: x\r\n";
    private static final String OK = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";
    private static final String CHUNKS = "\r\n\r\n2\r\nok\r\n0\r\n\r\n";
    private static final String POST = HEAD + "Content-Length: 4\r\n\r\nbody";
    private static final Map<String, String> ODD_RESPONSES = Map.of(
            "lengths",
            "HTTP/1.1 200 OK\r\nContent-Length: 2\r\nContent-Length: 4\r\n\r\nokay",
            "both",
            "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nTransfer-Encoding: chunked" + CHUNKS,
            "coding",
            "HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip, chunked" + CHUNKS,
            "switch",
            "HTTP/1.1 101 Switching\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n",
            "hints",
            "HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n",
            "brief",
            OK.replace("OK\r\n", "OK\r\nKeep-Alive: timeout=1\r\n"),
            "endless",
            "HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\nsome",
            "ok",
            OK);

    private static final BlockingQueue<Socket> ANSWERED = new LinkedBlockingQueue<>();
    private static final BlockingQueue<Socket> CONNECTIONS = new LinkedBlockingQueue<>();

    @AutoClose
    private static final Upstream UPSTREAM = new Upstream("upstream");

    @AutoClose
    private static final SocketServer SURPLUS = FaultyUpstream.start();

    @AutoClose
    private static final SocketServer LATE_SURPLUS = FaultyUpstream.start();

    @AutoClose
    private static final SocketServer ODD = new SocketServer(socket -> {
        CONNECTIONS.add(socket);
        while (true) {
            String response = ODD_RESPONSES.get(segment(readMessage(socket), 2));
            ANSWERED.add(socket);
            write(socket, response);
        }
    });

    /** Another proxy, which leads back to the gateway. */
    @AutoClose
    private static final SocketServer DETOUR = new SocketServer(socket -> {
        SocketServer.tunnel(socket, UpstreamFramingIT.GATEWAY.port());
    });

    @AutoClose
    private static final GatewayProcess GATEWAY = GatewayProcess.watched(new Config(UPSTREAM.url())
                    .route("plain", "Retry=3")
                    .routeTo("surplus", SURPLUS.url())
                    .routeTo("late", LATE_SURPLUS.url())
                    .routeTo("odd", ODD.url())
                    .routeTo("loop", DETOUR.url(), "Retry=3")
                    .routeTo("again", DETOUR.url(), "StripPrefix=1")
                    .route("short-request", "SetRequestHeader=Content-Length,2")
                    .route("long-request", "SetRequestHeader=Content-Length,9")
                    .route("empty-request", "SetRequestHeader=Content-Length,0")
                    .route("short-response", "SetResponseHeader=Content-Length,2")
                    .route("long-response", "AddResponseHeader=Content-Length,99"))
            .ready();

    private static final Http HTTP = GATEWAY.http();

    /** On one connection, so that both requests are on one event loop and meet the same pool. */
    static void assertNextIsServed(Http http, String faulty, String next) throws IOException {
        try (Socket client = http.open(faulty + HEAD + "\r\n")) {
            String first = faulty.matches("HEAD.*|.*/[23]04/.*") ? readHead(client) : readMessage(client);
            assertThat(first).matches("(?s)HTTP/1.1 (200|204|304).*").doesNotContain("secret");
            write(client, next + POST);
            assertThat(readMessage(client))
                    .startsWith("HTTP/1.1 200")
                    .endsWith(next + " HTTP/1.1")
                    .doesNotContain("secret");
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "GET /surplus/full/now",
                "HEAD /surplus/head/now",
                "GET /surplus/204/now",
                "GET /surplus/304/now",
                "GET /surplus/short/now",
                "GET /surplus/half/now",
                "GET /surplus/second/now",
                "GET /surplus/chunked/now"
            })
    void surplusBytesNeverReachTheNextCaller(String faulty) throws IOException {
        assertNextIsServed(HTTP, faulty, "POST /surplus/next");
    }

    @Test
    void lateSurplusBytesAreAwaitedWhereTheyAreLikely() throws IOException {
        for (String faulty : List.of("HEAD /late/head/later", "GET /late/204/later", "GET /late/304/later")) {
            assertNextIsServed(HTTP, faulty, "POST /late/next");
        }
        String warning = LATE_SURPLUS.port() + " sent bytes after the end of a response";
        assertThat(GATEWAY.log()).doesNotContain(warning);

        assertThat(HTTP.get("/late/second/later").body()).isEqualTo("ok");
        await().until(() -> GATEWAY.log().contains(warning));
        for (String fault : List.of("second", "half", "short")) {
            assertNextIsServed(HTTP, "GET /late/" + fault + "/later", "POST /late/next");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"lengths", "both", "coding", "switch"})
    void aResponseWhoseEndIsInDoubtIsRefused(String fault) {
        assertThat(HTTP.send("POST", "/odd/" + fault, "").status()).isEqualTo(502);
    }

    @Test
    void anInterimResponseDoesNotMakeHeadWaitForABody() throws IOException {
        try (Socket client = HTTP.open("HEAD /odd/hints" + HEAD + "\r\nGET /odd/ok" + HEAD + "\r\n")) {
            assertThat(readHead(client)).containsIgnoringCase("content-length: 9");
            assertThat(readMessage(client)).endsWith("\r\nok");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"/short-request", "/long-request"})
    void aRequestThatAFilterGaveAWrongLengthNeverArrives(String path) {
        Http.Response response = HTTP.send("POST", path, "body");
        assertThat(response.status()).isEqualTo(500);
        assertThat(response.body()).contains("Content-Length");
        assertThat(HTTP.send("POST", "/empty-request", "body").status()).isEqualTo(200);
        assertThat(UPSTREAM.last().text()).isEqualTo("body");
        assertThat(UPSTREAM.received(path)).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"/short-response, 5", "/short-response, 300000", "/long-response, 5", "/long-response, 300000"})
    void aResponseThatAFilterGaveAWrongLengthArrivesWhole(String path, int size) {
        assertThat(HTTP.download(path, "Do-Size", "" + size, "Do-Header", "Content-Length: " + size)
                        .join())
                .startsWith(size + ":");
    }

    @Test
    void aChunkedUploadThatBreaksOffIsNotPassedOnAsWhole() throws IOException {
        try (Socket client = HTTP.open("POST /plain/cut" + HEAD + "Transfer-Encoding: chunked\r\n\r\n2\r\nok\r\n")) {
            await().until(() -> UPSTREAM.inFlight() == 1);
            write(client, "not a chunk\r\n");
            await().until(() -> UPSTREAM.inFlight() == 0);
        }
        assertThat(UPSTREAM.received("/plain/cut")).isEmpty();
    }

    @Test
    void aPostIsNotSentOnAConnectionThatIsKnownToHaveClosed() throws IOException {
        ANSWERED.clear();
        try (Socket client = HTTP.open("POST /odd/ok" + POST)) {
            readMessage(client);
            whileFrozen(() -> {
                write(client, "POST /odd/ok" + POST);
                ANSWERED.remove().close();
            });
            assertThat(readMessage(client)).startsWith("HTTP/1.1 200");
        }
    }

    @Test
    void aConnectionIsLeftBeforeItsUpstreamWouldCloseIt() throws IOException {
        closeUpstreamConnections();
        try (Socket client = HTTP.open("")) {
            for (int i = 0; i < 2; i++) {
                Processes.sleep(600);
                write(client, "POST /odd/brief" + POST);
                assertThat(readMessage(client)).endsWith("ok");
            }
            assertThat(ANSWERED).hasSize(2).doesNotHaveDuplicates();
        }
    }

    /** Each abort frees a file descriptor, a POST's new connection takes it, and then the old one's event comes up. */
    @Test
    void aNewConnectionDoesNotInheritTheEventsOfOneThatHasJustClosed() throws IOException {
        closeUpstreamConnections();
        List<Socket> posting = openAll(32, "GET /nowhere", "404");
        List<Socket> aborting = openAll(32, "GET /odd/endless", "200");
        whileFrozen(() -> {
            for (Socket client : aborting) {
                client.close();
            }
            for (Socket client : posting) {
                write(client, "POST /odd/ok" + POST);
            }
            for (Socket upstream : ANSWERED) {
                write(upstream, "more");
            }
        });
        for (Socket client : posting) {
            try (client) {
                assertThat(readMessage(client)).startsWith("HTTP/1.1 200");
            }
        }
    }

    @Test
    void aRouteThatLeadsBackToTheGatewayEndsIn508WithoutMultiplyingRetries() {
        assertThat(HTTP.get("/loop").status()).isEqualTo(508);
        assertThat(HTTP.get("/plain/retried", "Do-Status", "508").status()).isEqualTo(508);
        assertThat(UPSTREAM.received("/plain/retried")).hasSize(1);
        assertThat(HTTP.get("/again/again/again/plain", "CDN-Loop", "other").body())
                .isEqualTo("upstream");
        assertThat(UPSTREAM.last().headers().get("CDN-Loop")).isEqualTo("other" + ", sluice".repeat(4));
    }

    @Test
    void onlyAGetIsAWebSocketHandshake() {
        String post = "POST /plain/post" + HEAD + "Connection: Upgrade, close\r\nUpgrade: websocket\r\n";
        assertThat(Http.readAll(HTTP.open(post + "Content-Length: 4\r\n\r\nbody")))
                .endsWith("upstream");
        assertThat(UPSTREAM.received("/plain/post").get(0).text()).isEqualTo("body");
    }

    private interface Steps {
        void take() throws IOException;
    }

    /** So that the gateway learns of all the steps in one batch of events, in their order. */
    private static void whileFrozen(Steps steps) throws IOException {
        Processes.signal(GATEWAY.process(), "STOP");
        try {
            steps.take();
        } finally {
            Processes.signal(GATEWAY.process(), "CONT");
        }
    }

    private static void closeUpstreamConnections() throws IOException {
        for (Socket socket : CONNECTIONS) {
            socket.close();
        }
        ANSWERED.clear();
    }

    private static List<Socket> openAll(int clients, String request, String status) {
        return IntStream.range(0, clients)
                .mapToObj(i -> Processes.unchecked(() -> {
                    Socket client = HTTP.open(request + HEAD + "\r\n");
                    assertThat(status.equals("200") ? readHead(client) : readMessage(client))
                            .startsWith("HTTP/1.1 " + status);
                    return client;
                }))
                .toList();
    }
}
