package dev.sluice.app;

import static dev.sluice.app.fixture.Config.breaker;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumingThat;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.Edition;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http;
import dev.sluice.app.fixture.Http.Response;
import dev.sluice.app.fixture.Payload;
import dev.sluice.app.fixture.Upstream;
import dev.sluice.redis.fixture.Processes;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import reactor.netty.Connection;
import reactor.netty.http.server.HttpServer;
import reactor.netty.http.server.HttpServerRequest;

@ParameterizedClass
@EnumSource(Edition.class)
class StaleIT {
    private static final String NEVER_OPENS = "sliding-window-size: 9999, minimum-number-of-calls: 9999, ";

    /** Instructions for the upstream that do not come from the caller, whose headers would tell callers apart. */
    private static final AtomicReference<List<String>> INSTRUCTIONS = new AtomicReference<>(List.of());

    private static Upstream upstream;
    private static GatewayProcess gateway;
    private static Http http;

    @Parameter
    Edition edition;

    @BeforeParameterizedClassInvocation
    static void start(Edition edition) {
        upstream = new Upstream("fresh", HttpServer.create().doOnConnection(StaleIT::instruct));
        Config config = new Config(upstream.url())
                .rawRoute("id: writes, uri: '${upstream}', predicates: [Method=PUT]")
                .route(
                        "data",
                        "RateLimit=9999/s,header:Key",
                        breaker(NEVER_OPENS + "fallback: {stale: 10m, status: 404}"))
                .route("brief", breaker(NEVER_OPENS + "fallback: {stale: 1s}"))
                .route("limited", Config.rateLimit("rate: 1/h, on-limit: {stale: 1min}"))
                .route("cached", "LocalResponseCache=1m,1MB");
        gateway = GatewayProcess.watched(edition, config).ready();
        http = gateway.http();
    }

    @AfterParameterizedClassInvocation
    static void stop() {
        gateway.close();
        upstream.close();
    }

    @AfterEach
    void heal() {
        upstream.force(0);
    }

    private static void instruct(Connection connection) {
        List<String> headers = INSTRUCTIONS.getAndSet(List.of());
        for (int i = 0; i < headers.size(); i += 2) {
            ((HttpServerRequest) connection).requestHeaders().add(headers.get(i), headers.get(i + 1));
        }
    }

    private static void upstreamWill(String... instructions) {
        INSTRUCTIONS.set(List.of(instructions));
    }

    private static Response whileFailing(String target, String... headers) {
        upstream.force(500);
        Response response = http.get(target, headers);
        upstream.force(0);
        return response;
    }

    @Test
    void theLastGoodResponseStandsInWithItsAge() {
        upstreamWill("Do-Body", "old");
        http.get("/data/a?x=1");
        upstreamWill("Do-Body", "newer", "Do-Header", "Age: 7", "Do-Header", "ETag: \"v2\"");
        http.get("/data/a?x=1");
        Response stale = whileFailing("/data/a?x=1");
        assertThat(List.of(stale.status(), stale.body(), stale.header("ETag"))).containsExactly(200, "newer", "\"v2\"");
        assertThat(stale.header("Age")).isIn("7", "8");
        assertThat(whileFailing("/data/a?x=2").status()).isEqualTo(404);
    }

    @Test
    void headGetsItTooButNoRequestGetsTheAnswerToOneWithABody() {
        http.raw("GET /data/head");
        http.send("GET", "/data/search", "{\"account\": \"ann\"}");
        upstream.force(500);
        assertThat(http.raw("HEAD /data/head"))
                .startsWith("HTTP/1.1 200")
                .containsIgnoringCase("Content-Length: 5")
                .endsWith("\r\n\r\n");
        assertThat(http.get("/data/search").status()).isEqualTo(404);
    }

    @Test
    void aCacheDoesNotInviteThoseInFrontToShareOneCallersResponse() {
        for (int i = 0; i < 2; i++) {
            assertThat(http.get("/cached/mine", "Cookie", "a=b").header("Cache-Control"))
                    .contains("max-age", "private");
        }
        assertThat(http.get("/cached/mine").header("Cache-Control")).doesNotContain("private");
        upstreamWill("Do-Header", "Cache-Control: no-cache");
        assertThat(http.get("/cached/never").header("Cache-Control")).isEqualTo("no-cache");
    }

    @Test
    void aLimitCanAnswerWithItToo() {
        http.get("/limited/a");
        assertThat(http.get("/limited/a").header("Age")).isNotNull();
        assertThat(http.get("/limited/b").status()).isEqualTo(429);
        assertThat(upstream.received("/limited")).hasSize(1);
    }

    @Test
    void anOlderOneIsNotUsedAndServingItDoesNotRenewIt() {
        http.get("/brief");
        Processes.sleep(500);
        assertThat(whileFailing("/brief").status()).isEqualTo(200);
        Processes.sleep(600);
        assertThat(whileFailing("/brief").status()).isEqualTo(500);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            Authorization | secret | X: y                              | Authorization | secret | 404
            Cookie        | a=b    | X: y                              | Accept        | x      | 404
            Accept        | x      | X: y                              | Cookie        | a=b    | 404
            Authorization | secret | Cache-Control: max-age=5, Public  | Cookie        | a=b    | 200
            Accept        | x      | Set-Cookie: a=b                   | Accept        | x      | 404
            Accept        | x      | Vary: *                           | Accept        | x      | 404
            Accept        | x      | Cache-Control: private="x"        | Accept        | x      | 404
            Accept        | x      | Cache-Control: no-store           | Accept        | x      | 404
            Accept        | x      | Cache-Control: no-cache           | Accept        | x      | 404
            Accept        | x      | Cache-Control: must-revalidate    | Accept        | x      | 404
            Accept        | x      | Cache-Control: proxy-revalidate   | Accept        | x      | 404
            Accept        | x      | Cache-Control: public, s-maxage=9 | Accept        | x      | 404
            Language      | de     | Vary: Language                    | Language      | fr     | 404
            Language      | de     | Vary: Language                    | Language      | de     | 200
            Key           | ann    | X: y                              | Key           | bob    | 404
            baggage       | id=ann | X: y                              | baggage       | id=bob | 404
            Accept-Encoding | br   | Content-Encoding: br              | Accept        | x      | 404
            Key           | ann    | X: y                              | Key           | ann    | 200
            X-Api-Key     | ann    | X: y                              | X-Api-Key     | ann    | 200
            X-Api-Key     | ann    | X: y                              | X-Api-Key     | bob    | 404
            X-Api-Key     | ann    | X: y                              | Accept        | x      | 404
            Accept        | x      | X: y                              | X-Api-Key     | ann    | 404
            X-Api-Key     | ann    | Cache-Control: public             | X-Api-Key     | bob    | 200
            User-Agent    | one    | X: y                              | X-Request-Id  | 7      | 200
            Accept        | de     | Vary: Accept                      | Accept        | fr     | 404
            Origin        | http://a | Access-Control-Allow-Origin: http://a | Origin  | http://b | 404
            """)
    void oneCallersResponseReachesAnotherOnlyWhereThatIsSafe(
            String name, String value, String responseHeader, String laterName, String laterValue, int status) {
        String path = "/data/" + UUID.randomUUID();
        upstreamWill("Do-Header", responseHeader);
        http.get(path, name, value);
        assertThat(whileFailing(path, laterName, laterValue).status()).isEqualTo(status);
    }

    @Test
    void aBodyOfUpToAMegabyteIsKeptWholeAndItsMemoryReturns() {
        for (int size : List.of(1 << 20, (1 << 20) + 1)) {
            upstreamWill("Do-Size", "" + size);
            assertThat(http.download("/data/" + size).join()).isEqualTo(Payload.digest(size));
        }
        upstream.force(500);
        assertThat(http.download("/data/1048576").join()).isEqualTo(Payload.digest(1 << 20));
        assertThat(http.get("/data/1048577").status()).isEqualTo(404);
        assumingThat(
                edition == Edition.DISTRIBUTION,
                () -> await().until(() -> gateway.metric("sluice_budget_used_bytes") == 0));
    }

    @ParameterizedTest
    @CsvSource({"401, 404", "403, 404", "404, 404", "410, 404", "429, 200"})
    void anAnswerThatTheResourceIsGoneOrForbiddenDropsThatCallersCopy(int status, int later) {
        String path = "/data/" + UUID.randomUUID();
        http.get(path, "X-Api-Key", "ann");
        http.get(path, "X-Api-Key", "bob");
        upstreamWill("Do-Status", "" + status);
        assertThat(http.get(path, "X-Api-Key", "ann").status()).isEqualTo(status);
        assertThat(whileFailing(path, "X-Api-Key", "ann").status()).isEqualTo(later);
        assertThat(whileFailing(path, "X-Api-Key", "bob").status()).isEqualTo(200);
    }

    @Test
    void itKeepsTheUpstreamsCorsHeaders() {
        upstreamWill("Do-Header", "Access-Control-Allow-Origin: http://a");
        http.get("/data/cors", "Origin", "http://a");
        Response stale = whileFailing("/data/cors", "Origin", "http://a");
        assertThat(stale.body() + " " + stale.header("Access-Control-Allow-Origin"))
                .isEqualTo("fresh http://a");
    }

    @Test
    void aSuccessfulWriteOnAnyRouteDropsIt() {
        http.get("/data/written");
        http.send("PUT", "/data/written", "x", "Do-Status", "409");
        assertThat(whileFailing("/data/written").status()).isEqualTo(200);
        http.send("PUT", "/data/written", "x");
        assertThat(whileFailing("/data/written").status()).isEqualTo(404);
    }

    @Test
    void theStockResponseCacheWorks() {
        assertThat(IntStream.range(0, 3).mapToObj(i -> http.get("/cached/all").body()))
                .containsOnly("fresh");
        assertThat(upstream.received("/cached/all")).hasSize(1);
    }
}
