package dev.sluice.app;

import static dev.sluice.app.fixture.Config.filter;
import static dev.sluice.app.fixture.SocketServer.readHead;
import static dev.sluice.app.fixture.SocketServer.write;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http;
import dev.sluice.app.fixture.Payload;
import dev.sluice.app.fixture.SocketServer;
import dev.sluice.app.fixture.Upstream;
import java.io.IOException;
import java.net.Socket;
import java.net.http.HttpResponse.BodySubscribers;
import java.net.http.HttpTimeoutException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The forwarding path against upstreams that misbehave, and under each stock filter. */
@Tag("patient")
class ForwardingIT {
    private static final String OK = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";

    @AutoClose
    private static final Upstream UPSTREAM = new Upstream("upstream");

    private static final Semaphore HEADS_AT_CLIENT = new Semaphore(0);

    @AutoClose
    private static final SocketServer ROGUE = new SocketServer(socket -> {
        switch (readHead(socket).split("[ /]")[3]) {
            case "short" -> dieAfter(socket, "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\npart");
            case "chunked" -> dieAfter(socket, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\npart\r\n");
            case "reset" -> {
                socket.setSoLinger(true, 0);
                dieAfter(socket, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\npart\r\n");
            }
            case "headers-only" -> write(socket, "HTTP/1.1 200 OK\r\nContent-Length: 99\r\nX-Lost: yes\r\n\r\n");
            case "garbage" -> write(socket, "hello there\r\n\r\n");
            case "until-close" -> write(socket, "HTTP/1.0 200 OK\r\n\r\nall of it");
            case "hints" ->
                write(
                        socket,
                        "HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n"
                                + OK.replace("OK\r\n", "OK\r\nConnection: close\r\n"));
            case "early" -> {
                write(socket, "HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n");
                // Closing with bytes unread would reset the connection, and might lose the answer.
                socket.getInputStream().readAllBytes();
            }
            default -> socket.close();
        }
    });

    /** Answers once on each connection, and closes it when the next request arrives. */
    @AutoClose
    private static final SocketServer FORGETFUL = new SocketServer(socket -> {
        if (readHead(socket).toLowerCase(Locale.ROOT).contains("content-length: 4")) {
            socket.getInputStream().readNBytes(4);
        }
        write(socket, OK);
        readHead(socket);
    });

    @AutoClose
    private static final GatewayProcess GATEWAY =
            GatewayProcess.watched(config()).ready();

    private static final Http HTTP = GATEWAY.http();

    private static void dieAfter(Socket socket, String text) throws IOException {
        write(socket, text);
        HEADS_AT_CLIENT.acquireUninterruptibly();
    }

    private static Config config() {
        Config config = new Config(UPSTREAM.url())
                .route("plain")
                .routeTo("rogue", ROGUE.url())
                .routeTo("forgetful", FORGETFUL.url())
                .routeTo("dead", Upstream.dead())
                .routeTo("loop", "forward:/loop")
                .rawRoute("id: late, uri: '${upstream}', predicates: [Path=/late], metadata: {response-timeout: 0.3s}")
                .rawRoute(
                        "id: second, order: 2, uri: 'no://op', predicates: [Path=/order/exact], filters: ['Respond=200,second']")
                .rawRoute(
                        "id: first, order: 1, uri: 'no://op', predicates: ['Path=/{any}/exact', 'Header=X-First'], filters: ['Respond=200,first']")
                .rawRoute(
                        "id: all, uri: 'no://op', filters: [Respond=202], predicates: ['Host=**.example', Method=GET, 'Query=q,\\d+', 'Cookie=c,v',"
                                + "RemoteAddr=127.0.0.0/8, 'After=2020-01-01T00:00:00Z', 'Before=2999-01-01T00:00:00Z']")
                .rawRoute(
                        "id: heavy, uri: 'no://op', predicates: [Path=/weighted, 'Weight=group,1'], filters: [Respond=200]")
                .rawRoute(
                        "id: light, uri: 'no://op', predicates: [Path=/weighted, 'Weight=group,1'], filters: [Respond=201]");
        stockFilters().map(Arguments::get).forEach(row -> config.route(id((String) row[0]), (String) row[0]));
        return config;
    }

    private static String id(String filter) {
        return filter.replaceAll("^\\{name: |\\W.*", "");
    }

    /** A filter, and what must then stand in the request that the upstream gets or in the response. */
    static Stream<Arguments> stockFilters() {
        return """
                AddRequestHeader=X-A,b                                  => X-A: b
                AddRequestHeadersIfNotPresent=X-In:no,X-New:yes         => X-New: yes
                AddRequestParameter=k,v                                 => /x\\?p=1&k=v
                AddResponseHeader=X-R,r                                 => X-R: r
                {name: CacheRequestBody, args: {bodyClass: java.lang.String}} => body=ping
                DedupeResponseHeader=X-Twice                            => X-Twice: 1\\r\\n(?!X-Twice)(?<!X-Twice: 1\\r\\nX-Twice: 1\\r\\n)
                MapRequestHeader=X-In,X-Out                             => X-Out: in
                PrefixPath=/api                                         => POST /api/PrefixPath/x
                PreserveHostHeader                                      => host: shop.example
                RedirectTo=301,https://example.com                      => HTTP/1.1 301
                RemoveJsonAttributesResponseBody=a                      => \\r\\n\\{"b":2}
                RemoveRequestHeader=X-In                                => ^POST /RemoveRequestHeader(?!.*X-In)
                RemoveRequestParameter=p                                => /x\\s
                RemoveResponseHeader=X-Twice                            => \\nHTTP/1.1 200(?!.*X-Twice)
                RequestHeaderSize=5B                                    => HTTP/1.1 431
                RequestHeaderToRequestUri=X-Uri                         => POST /from-header
                {name: RequestSize, args: {maxSize: 2B}}                => HTTP/1.1 413
                RewriteLocationResponseHeader=NEVER_STRIP,Location,public.example => Location: http://public.example/moved
                RewritePath=/RewritePath/(?<rest>.*),/new/${rest}       => POST /new/x
                RewriteRequestParameter=p,2                             => /x\\?p=2
                RewriteResponseHeader=X-Twice,1,one                     => X-Twice: one
                SaveSession                                             => HTTP/1.1 200
                SecureHeaders                                           => X-Frame-Options: DENY
                SetPath=/fixed                                          => POST /fixed\\?p=1
                SetRequestHeader=X-In,changed                           => X-In: changed
                SetRequestHostHeader=inner.example                      => host: inner.example
                SetRequestUri=${upstream}/set                           => POST /set
                SetResponseHeader=X-Twice,once                          => X-Twice: once
                SetStatus=418                                           => HTTP/1.1 418
                StripPrefix=1                                           => POST /x.*X-Forwarded-Prefix: /StripPrefix
                """.lines().map(line -> line.split("\\s+=> ")).map(row -> Arguments.of(row[0], row[1]));
    }

    @ParameterizedTest
    @MethodSource("stockFilters")
    void eachStockFilterWorks(String filter, String expected) {
        int before = UPSTREAM.received("/").size();
        String response = Http.readAll(HTTP.open(String.join(
                "\r\n",
                "POST /" + id(filter) + "/x?p=1 HTTP/1.1",
                "Host: shop.example",
                "X-In: in",
                "X-Uri: " + UPSTREAM.url() + "/from-header",
                "Do-Header: X-Twice: 1",
                "Do-Header: X-Twice: 1",
                "Do-Header: Content-Type: application/json",
                "Do-Header: Location: http://inner:1/moved",
                "Do-Body: {\"a\":1,\"b\":2}",
                "Content-Type: text/plain",
                "Content-Length: 4",
                "Connection: close",
                "",
                "ping")));
        String request = UPSTREAM.received("/").stream()
                .skip(before)
                .map(got -> got.method() + " " + got.target() + " " + got.headers() + " body=" + got.text())
                .collect(Collectors.joining());
        assertThat(request + "\n" + response).containsPattern(Pattern.compile(expected, Pattern.DOTALL));
    }

    @Test
    void stockPredicatesAndOrderDecideAmongTheCandidates() {
        assertThat(HTTP.get("/order/exact").body()).isEqualTo("second");
        assertThat(HTTP.get("/order/exact", "X-First", "yes").body()).isEqualTo("first");
        assertThat(HTTP.raw("GET /any?q=1", "Host: a.example", "Cookie: c=v")).startsWith("HTTP/1.1 202");
        assertThat(HTTP.raw("GET /any?q=x", "Host: a.example", "Cookie: c=v")).startsWith("HTTP/1.1 404");
        assertThat(Set.copyOf(HTTP.statuses(40, "/weighted"))).containsExactlyInAnyOrder(200, 201);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 70_000, 20_000_000})
    void bodiesOfAnySizeArriveWholeBothWays(int size) {
        assertThat(HTTP.download("/plain", "Do-Size", "" + size).join()).isEqualTo(Payload.digest(size));
        HTTP.send("PUT", "/plain", Payload.chunked(size));
        assertThat(UPSTREAM.last().digest()).isEqualTo(Payload.digest(size));
    }

    @Test
    void bodilessResponsesAndTrailersKeepTheirShape() {
        assertThat(HTTP.raw("HEAD /plain", "Do-Header: Content-Length: 8"))
                .containsIgnoringCase("content-length: 8")
                .endsWith("\r\n\r\n");
        assertThat(HTTP.raw("GET /plain", "Do-Status: 304"))
                .startsWith("HTTP/1.1 304")
                .endsWith("\r\n\r\n");
        assertThat(HTTP.raw("GET /plain", "Do-Status: 299", "Do-Trailer: 7"))
                .startsWith("HTTP/1.1 299")
                .endsWith("0\r\ngrpc-status: 7\r\n\r\n");
    }

    @Test
    void aClientThatExpectsToContinueIsToldOnce() throws IOException {
        try (Socket client = HTTP.open(
                "POST /plain HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: 2\r\nConnection: close\r\n\r\n")) {
            assertThat(readHead(client)).startsWith("HTTP/1.1 100");
            write(client, "go");
            assertThat(Http.readAll(client)).startsWith("HTTP/1.1 200");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"short", "chunked", "reset"})
    void anUpstreamThatDiesMidBodyBreaksTheResponse(String way) {
        CompletableFuture<?> response =
                Http.CLIENT.sendAsync(HTTP.request("/rogue/" + way).build(), head -> {
                    HEADS_AT_CLIENT.release();
                    return BodySubscribers.discarding();
                });

        assertThatThrownBy(response::join)
                .hasCauseInstanceOf(IOException.class)
                .cause()
                .isNotInstanceOf(HttpTimeoutException.class);
    }

    @ParameterizedTest
    @CsvSource({
        "/dead, 502",
        "/rogue/garbage, 502",
        "/rogue/silent, 502",
        "/rogue/headers-only, 502",
        "/late, 504",
        "/loop, 508",
        "/nowhere, 404"
    })
    void failuresGetAProblemWithTheirOwnStatus(String path, int status) {
        Http.Response response = HTTP.get(path, "Do-Delay", "5000");
        assertThat(response.json().get("status").asInt())
                .isEqualTo(response.status())
                .isEqualTo(status);
        assertThat(response.header("X-Lost")).isNull();
        assertThat(response.body()).doesNotContain("127.0.0.1");
    }

    @Test
    void unusualButValidResponsesPass() {
        assertThat(HTTP.get("/rogue/until-close").body()).isEqualTo("all of it");
        assertThat(HTTP.get("/rogue/hints").body()).isEqualTo("ok");
        assertThat(
                        Http.readAll(
                                HTTP.open(
                                        "POST /rogue/early HTTP/1.1\r\nHost: x\r\nContent-Length: 999\r\nConnection: close\r\n\r\npart")))
                .startsWith("HTTP/1.1 413");
    }

    @Test
    void onlyAnIdempotentRequestIsSentAgainOnAConnectionThatHasJustClosed() throws IOException {
        try (Socket client = HTTP.open("")) {
            List<String> statuses = new ArrayList<>();
            for (String method : List.of("GET", "GET", "PUT", "POST")) {
                write(
                        client,
                        method + " /forgetful HTTP/1.1\r\nHost: x\r\n"
                                + (method.equals("GET") ? "\r\n" : "Content-Length: 4\r\n\r\nbody"));
                statuses.add(readHead(client).replaceAll("(?s).*HTTP/1.1 (\\d+).*", "$1"));
            }
            assertThat(statuses).containsExactly("200", "200", "200", "502");
        }
    }
}
