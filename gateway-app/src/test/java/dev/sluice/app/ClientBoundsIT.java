package dev.sluice.app;

import static dev.sluice.app.fixture.Config.rateLimit;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.Flood;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http;
import dev.sluice.app.fixture.Payload;
import dev.sluice.app.fixture.Upstream;
import java.io.IOException;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Mono;
import reactor.netty.http.HttpProtocol;
import reactor.netty.http.client.HttpClient;

/** What the server lets one client send and hold, and the statuses that it gives. */
@Tag("patient")
class ClientBoundsIT {
    private static final int MAX_CONNECTIONS = 30;
    private static final String HEAD = " HTTP/1.1\r\nHost: localhost\r\n";
    private static final String CHUNKED = HEAD + "Transfer-Encoding: chunked\r\n\r\n";
    private static final String FIELD = "a:b\r\n";

    @AutoClose
    private static final Upstream UPSTREAM = new Upstream("upstream");

    @AutoClose
    private static final GatewayProcess GATEWAY = GatewayProcess.watched(new Config(UPSTREAM.url())
                    .set("server.http2.enabled", true)
                    .set("sluice.client.max-connections", MAX_CONNECTIONS)
                    .set("sluice.access-log", "stdout")
                    .set("sluice.trusted-proxies", "[127.0.0.1]")
                    .route("open")
                    .route("paced", rateLimit("rate: 5/s, burst: 1, max-wait: 10s"))
                    .route("unnamed", "SetStatus=432")
                    .route("throttled", "BandwidthLimit=1MB/s", "SetStatus=432")
                    .routeTo("dead", Upstream.dead())
                    .routeTo("refused", "no://op", "RateLimit=0/s", "Respond=200,hello")
                    .routeTo("teapot", "no://op", "Respond=418,tea")
                    .rawRoute("id: slow, uri: '${upstream}', predicates: [Path=/slow],"
                            + " filters: ['SetRequestHeader=Do-Delay,9000'], metadata: {response-timeout: 100}"))
            .ready();

    private static final Http HTTP = GATEWAY.http();

    @ParameterizedTest
    @CsvSource({"/dead, 502", "/nowhere, 404", "/slow, 504", "/refused, 429", "/teapot, 418"})
    void headGetsTheStatusThatGetGets(String path, int status) {
        assertThat(HTTP.raw("GET " + path)).startsWith("HTTP/1.1 " + status);
        assertThat(HTTP.raw("HEAD " + path)).startsWith("HTTP/1.1 " + status).endsWith("\r\n\r\n");
    }

    @ParameterizedTest
    @ValueSource(strings = {"GET /unnamed", "HEAD /unnamed", "GET /throttled"})
    void setStatusTakesAStatusThatHasNoName(String request) {
        assertThat(HTTP.raw(request)).startsWith("HTTP/1.1 432");
    }

    @Test
    void oneHeaderTooManyIsRefusedBeforeTheHeadEnds() {
        String full = "GET /open" + HEAD + "Connection: close\r\n" + FIELD.repeat(198);
        assertThat(Http.readAll(HTTP.open(full + "\r\n"))).startsWith("HTTP/1.1 200");
        assertThat(Http.readAll(HTTP.open(full + FIELD))).startsWith("HTTP/1.1 431");
    }

    @Test
    void soIsOneTrailerTooManyAndItsRequestNeverEndsUpstream() {
        assertThat(Http.readAll(HTTP.open("POST /open/trailers" + CHUNKED + "1\r\na\r\n0\r\n" + FIELD.repeat(201))))
                .startsWith("HTTP/1.1 431");
        await().until(() -> UPSTREAM.inFlight() == 0);
        assertThat(UPSTREAM.received("/open/trailers")).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"190, 200", "201, 431"})
    void http2HasTheSameBound(int fields, int status) {
        Integer answer = HttpClient.newConnection()
                .protocol(HttpProtocol.H2C)
                .headers(headers -> IntStream.range(0, fields).forEach(i -> headers.add("a", "b")))
                .get()
                .uri("http://127.0.0.1:" + GATEWAY.port() + "/open")
                .response((response, body) -> Mono.just(response.status().code()))
                .blockFirst(Duration.ofSeconds(20));
        assertThat(answer).isEqualTo(status);
    }

    @Test
    void aBodyIsServedOnHttp1ThoughItsRequestOffersHttp2() {
        String offer = "Connection: close, Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABk\r\n";
        assertThat(Http.readAll(HTTP.open("POST /open" + HEAD + offer + "Content-Length: 2\r\n\r\nab")))
                .startsWith("HTTP/1.1 200");
    }

    @Test
    void hundredsOfPipelinedRequestsAreAnsweredInOrder() {
        List<String> names =
                IntStream.range(0, 300).mapToObj(i -> "<" + i + ">").toList();
        String requests = names.stream()
                .map(name -> "POST /open" + HEAD + "Do-Body: " + name + "\r\nContent-Length: 2\r\n\r\n\r\n")
                .collect(Collectors.joining());
        String answers = Http.readAll(HTTP.open(requests + "GET /teapot" + HEAD + "Connection: close\r\n\r\n"));
        assertThat(Pattern.compile("<\\d+>").matcher(answers).results().map(name -> name.group()))
                .containsExactlyElementsOf(names);
        assertThat(answers).endsWith("tea");
    }

    @Test
    void aBodyThatWaitedForALimitArrivesWholeWhateverItsChunks() {
        HTTP.get("/paced");
        String chunks = "1\r\n\n\r\n".repeat(3000) + "0\r\n\r\n";
        assertThat(Http.readAll(HTTP.open(
                        "PUT /paced/bytes" + CHUNKED + chunks + "GET /teapot" + HEAD + "Connection: close\r\n\r\n")))
                .startsWith("HTTP/1.1 200")
                .endsWith("tea");
        assertThat(UPSTREAM.last().text()).isEqualTo("\n".repeat(3000));
        HTTP.get("/paced");
        HTTP.send("PUT", "/paced/large", Payload.chunked(3_000_000));
        assertThat(UPSTREAM.last().digest()).isEqualTo(Payload.digest(3_000_000));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "GET /open" + HEAD,
                "GET /open" + HEAD + "\r\n",
                "POST /open" + HEAD + "Content-Length: 9\r\n\r\n",
                "GET /open" + HEAD + "Do-Size: 99000000\r\n\r\n"
            })
    void connectionsThatWaitForTheirClientsGiveWayToANewOne(String sent) throws IOException {
        try (Socket served = HTTP.open("GET /open" + HEAD + "Do-Delay: 1500\r\nConnection: close\r\n\r\n");
                Flood flood = new Flood(GATEWAY.port())) {
            await().until(() -> UPSTREAM.inFlight() == 1);
            flood.open(MAX_CONNECTIONS + 10, i -> sent).send(Duration.ofSeconds(5));
            // One that is woken just as it is to be closed stays, until the next connection makes room again.
            await().ignoreExceptions()
                    .until(() -> HTTP.raw("GET /teapot").endsWith("tea")
                            && GATEWAY.metric("sluice_connections") <= MAX_CONNECTIONS);
            assertThat(new String(served.getInputStream().readAllBytes(), ISO_8859_1))
                    .endsWith("upstream");
        }
        await().until(() -> UPSTREAM.inFlight() == 0);
    }

    @Test
    void oneClientsLastingRequestsLeaveRoomForOthers() {
        try (Flood flood = new Flood(GATEWAY.port())) {
            for (int i = 1; i <= MAX_CONNECTIONS * 9 / 10; i++) {
                int opened = i;
                flood.open(1, any -> lasting("192.0.2.1"));
                await().pollInterval(Duration.ofMillis(5)).until(() -> UPSTREAM.inFlight() == opened);
            }
            assertThat(Http.readAll(HTTP.open(lasting("192.0.2.1"))))
                    .startsWith("HTTP/1.1 503")
                    .contains("Retry-After: 1", "too many requests in flight");
            assertThat(HTTP.raw("GET /teapot")).endsWith("tea");
        }
        await().until(() -> UPSTREAM.inFlight() == 0);
        assertThat(HTTP.get("/teapot", "X-Forwarded-For", "192.0.2.1").status()).isEqualTo(418);
    }

    private static String lasting(String client) {
        return "GET /open" + HEAD + "X-Forwarded-For: " + client + "\r\nDo-Delay: 60000\r\n\r\n";
    }

    @Test
    void theAdminPortAnswersWhileEveryConnectionIsBeingServed() {
        try (Flood flood = new Flood(GATEWAY.port())) {
            for (int i = 1; i <= MAX_CONNECTIONS; i++) {
                int opened = i;
                flood.open(1, any -> lasting("192.0.2." + opened));
                await().pollInterval(Duration.ofMillis(5)).until(() -> UPSTREAM.inFlight() == opened);
            }
            assertThat(Http.readAll(HTTP.open(""))).isEmpty();
            assertThat(GATEWAY.admin().raw("GET /actuator/health/readiness")).startsWith("HTTP/1.1 200");
            assertThat(GATEWAY.metric("sluice_connections_shed_total{state=\"new\""))
                    .isPositive();
            assertThat(UPSTREAM.inFlight()).isEqualTo(MAX_CONNECTIONS);
        }
        await().until(() -> UPSTREAM.inFlight() == 0);
    }

    @Test
    void theAccessLogHoldsNoTicket() {
        String ticket = "0123456789abcdef".repeat(2);
        List.of("/.sluice/queue/", "/base/.sluice//queue/", "/%2Esluice/queu%65/")
                .forEach(path -> HTTP.raw("GET " + path + ticket));
        await().until(() -> GATEWAY.log().split("/.sluice/queue/TICKET", -1).length == 4);
        assertThat(GATEWAY.log()).doesNotContain(ticket);
    }
}
