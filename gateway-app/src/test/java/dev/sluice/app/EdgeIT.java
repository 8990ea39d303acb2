package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http;
import dev.sluice.app.fixture.SocketServer;
import dev.sluice.app.fixture.Upstream;
import dev.sluice.redis.fixture.Processes;
import io.netty.handler.codec.http.HttpHeaders;
import java.io.IOException;
import java.io.OutputStream;
import java.net.Socket;
import java.net.SocketException;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Hostile and careless clients, on a gateway that trusts no proxy and believes that it runs on Kubernetes. */
class EdgeIT {
    @AutoClose
    private static final Upstream UPSTREAM = new Upstream("upstream");

    @AutoClose
    private static final GatewayProcess GATEWAY = GatewayProcess.watched(new Config(UPSTREAM.url())
                    .set("spring.main.cloud-platform", "kubernetes")
                    .set("sluice.client", "{header-timeout: 1s, stall-timeout: 1s, idle-timeout: 3s}")
                    .rawRoute("id: login, uri: '${upstream}', predicates: [Path=/login], filters: [RateLimit=0/s]")
                    .rawRoute("id: exact, uri: 'no://op', predicates: ['Path=/exact,false'], filters: [Respond=204]")
                    .rawRoute(
                            "id: echo, uri: '${upstream}', predicates: ['Path=/echo/{text}'], filters: ['AddRequestHeader=X-Text,{text}']")
                    .route("once", "RateLimit=1/h")
                    .route("throttled", Config.filter("BandwidthLimit", "rate: 4B/2s, burst: 1, direction: upload"))
                    .rawRoute("id: rest, uri: '${upstream}'"))
            .ready();

    private static final Http HTTP = GATEWAY.http();

    @ParameterizedTest
    @ValueSource(
            strings = {
                "/login",
                "/login/",
                "//login",
                "/./login",
                "/x/../login",
                "/x/%2e%2E/login",
                "/../login",
                "/%6cogin",
                "/login;a=b",
                "/login/.",
                "/login//",
                "http://other/login"
            })
    void noSpellingOfAPathStepsAroundItsLimit(String path) {
        assertThat(HTTP.raw("GET " + path)).startsWith("HTTP/1.1 429");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "/x/..;/login",
                "/x/..%2Flogin",
                "/x%2f..%2flogin",
                "/x/%2e%2e%5Clogin",
                "/.;a/login",
                "/;a/login"
            })
    void hiddenDotSegmentsAreRefused(String path) {
        assertThat(HTTP.raw("GET " + path)).startsWith("HTTP/1.1 400").contains("hides");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = ' ',
            value = {
                "/a%2Fb?sig=abc==&q=%7e+%2B /a%2Fb?sig=abc==&q=%7e+%2B",
                "/a//b/../c;v=1/?x=/../&y[]=1 /a/c;v=1/?x=/../&y[]=1",
                "/.well-known/a..b? /.well-known/a..b?",
                "/exact/ /exact/"
            })
    void theUpstreamGetsThePathAsRoutedAndTheQueryAsSent(String sent, String received) {
        HTTP.raw("GET " + sent);
        assertThat(UPSTREAM.last().target()).isEqualTo(received);
    }

    @Test
    void anUntrustedPeerCannotChooseItsAddress() {
        String[] lies = {
            "X-Forwarded-For: 1.2.3.4",
            "Forwarded: for=1.2.3.4",
            "X-Real-IP: 1.2.3.4",
            "X_Forwarded_For: 1.2.3.4",
            "X-Forwarded-Host: 1.2.3.4",
            "Connection: X-Forwarded-For, X-Hop",
            "X-Hop: 1.2.3.4",
            "Host: shop.example:8443"
        };
        assertThat(HTTP.raw("GET /once", lies)).startsWith("HTTP/1.1 200");
        HttpHeaders received = UPSTREAM.last().headers();
        assertThat(received.toString()).doesNotContain("1.2.3.4");
        assertThat(Stream.of("For", "Proto", "Host", "Port").map(name -> received.get("X-Forwarded-" + name)))
                .containsExactly("127.0.0.1", "http", "shop.example:8443", "8443");
        assertThat(HTTP.raw("GET /once", "X-Forwarded-For: 5.6.7.8")).startsWith("HTTP/1.1 429");
    }

    @Test
    void aCallersTextCannotBecomeAHeader() {
        assertThat(HTTP.raw("GET /echo/a%0d%0aEvil:%20yes")).startsWith("HTTP/1.1 400");
        assertThat(UPSTREAM.received("/echo")).isEmpty();
    }

    @Test
    void oversizedRequestsAreRefused() {
        assertThat(HTTP.get("/big", "Cookie", "a=" + "b".repeat(15_000)).status())
                .isEqualTo(200);
        assertThat(HTTP.get("/big", "Cookie", "a=" + "b".repeat(17_000)).status())
                .isEqualTo(431);
        assertThat(HTTP.get("/" + "a".repeat(9000)).status()).isEqualTo(414);
    }

    @Test
    void aFloodOfKeysSharesOneCounterAndResetsNobody() {
        Config small = new Config("no://op")
                .set("sluice.max-local-keys", 50)
                .route("keys", "RateLimit=1/h,header:Key", "Respond=200")
                .route("other", "RateLimit=1/h,header:Key", "Respond=200");
        try (GatewayProcess gateway = GatewayProcess.shipped(small).ready()) {
            Http http = gateway.http();
            assertThat(http.get("/keys", "Key", "regular").status()).isEqualTo(200);
            assertThat(IntStream.range(0, 60)
                            .map(i -> http.get("/keys", "Key", "flood" + i).status()))
                    .startsWith(200)
                    .endsWith(429)
                    .containsOnly(200, 429);
            assertThat(IntStream.range(0, 40)
                            .map(i -> http.get("/other", "Key", "caller" + i).status()))
                    .containsOnly(200);
            assertThat(http.get("/keys", "Key", "regular").status()).isEqualTo(429);
        }
    }

    @Test
    void trickledHeadersAreCutOffHoweverSteadilyTheyCome() {
        Socket client = HTTP.open("GET /trickle HTTP/1.1\r\n");
        assertThatThrownBy(() -> {
                    for (int i = 0; i < 15; i++) {
                        SocketServer.write(client, "X: y\r\n");
                        Processes.sleep(200);
                    }
                })
                .isInstanceOf(SocketException.class);
    }

    @Test
    void anIdleConnectionOutlivesTheHeaderDeadlineAndIsThenClosed() throws IOException {
        try (Socket client = HTTP.open("GET /exact HTTP/1.1\r\nHost: x\r\n\r\n")) {
            SocketServer.readHead(client);
            Processes.sleep(1500);
            SocketServer.write(client, "GET /idle HTTP/1.1\r\nHost: x\r\nDo-Delay: 3500\r\n\r\n");
            assertThat(Http.readAll(client)).startsWith("HTTP/1.1 200").endsWith("upstream");
        }
    }

    @Test
    void aStalledUploadGets408ButAThrottledOneIsNotStalled() {
        assertThat(Http.readAll(HTTP.open("POST /stalled HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\nabc")))
                .startsWith("HTTP/1.1 408");
        assertThat(HTTP.send("POST", "/throttled", "abcdef").status()).isEqualTo(200);
        assertThat(UPSTREAM.last().text()).isEqualTo("abcdef");
    }

    @Test
    void aClientThatStopsReadingIsDisconnected() throws IOException {
        try (Socket client = HTTP.open("GET /unread HTTP/1.1\r\nHost: x\r\nDo-Size: 900000000\r\n\r\n")) {
            Processes.sleep(2500);
            assertThat(client.getInputStream().transferTo(OutputStream.nullOutputStream()))
                    .isLessThan(50_000_000);
        }
    }
}
