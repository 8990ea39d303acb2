package dev.sluice.app;

import static dev.sluice.app.fixture.Config.filter;
import static dev.sluice.app.fixture.Config.rateLimit;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http;
import dev.sluice.app.fixture.Http.Response;
import dev.sluice.app.fixture.SocketServer;
import dev.sluice.app.fixture.Upstream;
import io.netty.handler.codec.http.HttpHeaders;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A client that is no trusted proxy tries to step around what the routes say. */
@Tag("patient")
class UntrustedClientIT {
    private static final String CACHE = "LocalResponseCache=1m";

    @AutoClose
    private static final Upstream UPSTREAM = new Upstream("upstream");

    @AutoClose
    private static final GatewayProcess GATEWAY =
            GatewayProcess.watched(withCatchAll(config())).ready();

    private static final Http HTTP = GATEWAY.http();

    private static Config config() {
        return new Config(UPSTREAM.url())
                .set("sluice.trusted-proxies", "[10.0.0.0/8]")
                .set("sluice.trusted-headers", "[X-Country]")
                .set("partner", "partner-key-0123456789")
                .route("tenant", "SetRequestHeader=X-Tenant,public", "RemoveRequestHeader=X-Admin")
                .route("keyed", rateLimit("rate: 1/h, key: 'header:X-Key', on-missing-key: allow"))
                .routeTo(
                        "spare",
                        Upstream.dead(),
                        Config.breaker("fallback: {forward: '${upstream}'}"),
                        "SetRequestHeader=X-Tenant,public",
                        "RemoveRequestHeader=X-Admin")
                .rawRoute(
                        "id: rewritten, uri: '${upstream}', predicates: ['Path=/rw*/**'], filters: ['RewritePath=/rw(?<rest>.*),/public/$\\{rest}']")
                .rawRoute(limited("named", "'Path=/named/{name}'", "'SetRequestHeader=X-Name,{name}'"))
                .route("small", filter("RequestSize", "maxSize: 1KB"))
                .route("held", filter("CacheRequestBody", "bodyClass: java.lang.String"))
                .route("json", "RemoveJsonAttributesResponseBody=secret", CACHE)
                .route("paid", rateLimit("rate: 2/h, key: 'header:Key', on-missing-key: deny"), CACHE)
                .route("free", CACHE, "RateLimit=1/h")
                .route(
                        "cached",
                        "AddResponseHeader=X-Before,1",
                        "RemoveRequestHeader=Key",
                        CACHE,
                        "AddResponseHeader=X-After,1")
                .route("tiny", CACHE + ",20KB")
                .route("reports", rateLimit("rate: 9/h, key: path, overrides: [{match: /reports/Yearly, rate: 0/h}]"))
                .route("paths", "RateLimit=1/h,path")
                .rawRoute(limited("login", "Path=/login, Method=POST", "RateLimit=0/s"))
                .rawRoute(limited("nested", "Path=/api/login", "RateLimit=0/s"))
                .rawRoute(limited("report", "Path=/Report, Method=GET", "RateLimit=0/s"))
                .rawRoute(limited("host", "Host=api.example.com", "RateLimit=0/s"))
                .rawRoute(limited("shop", "'Host={shop}.shop.example'", "'RateLimit=1/h,path-var:shop'"))
                .rawRoute(limited("user", "'Path=/users/{id}/mail'", "'RateLimit=1/h,path-var:id'"))
                .rawRoute(limited("admin", "Path=/admin/**", "Respond=403"))
                .rawRoute(limited("moved", "Path=/moved", rateLimit("rate: 1/h, on-limit: {forward: /other}")))
                .rawRoute(limited("object", "'Path=/bucket/{key}'", "RateLimit=1000/s"));
    }

    private static String limited(String id, String predicates, String filter) {
        return "id: %s, order: -1, uri: '${upstream}', predicates: [%s], filters: [%s]"
                .formatted(id, predicates, filter);
    }

    private static HttpHeaders forwarded(String request, String... headerLines) {
        assertThat(HTTP.raw(request, headerLines)).startsWith("HTTP/1.1 200");
        return UPSTREAM.last().headers();
    }

    @Test
    void connectionRemovesOnlyTheClientsOwnHeaders() {
        HttpHeaders received = forwarded(
                "GET /tenant",
                "Connection: X-Tenant, X-Hop, Host, Idempotency-Key, X-Forwarded-For",
                "X-Hop: 1",
                "Idempotency-Key: order-1");

        assertThat(received.get("X-Tenant")).isEqualTo("public");
        assertThat(received.get("Idempotency-Key")).isEqualTo("order-1");
        assertThat(received.get("X-Forwarded-For")).isEqualTo("127.0.0.1");
        assertThat(received.get("X-Hop")).isNull();
    }

    @Test
    void aFallbackServiceGetsNoneOfTheClientsHeadersThatTheRouteWouldHaveOverridden() {
        assertThat(forwarded("GET /spare", "X-Tenant: forged", "X-Admin: forged", "X-Own: 1")
                        .toString())
                .contains("X-Own")
                .doesNotContain("forged");
    }

    @ParameterizedTest
    @ValueSource(strings = {"/rw../secret", "/rw%2e%2E/secret", "/named/%E4%B8%AD"})
    void whatAFilterWouldTurnIntoAnotherPathOrValueIsRefused(String path) {
        assertThat(HTTP.raw("GET " + path)).startsWith("HTTP/1.1 400");
    }

    @Test
    void connectionCannotUnframeABody() {
        String request = "POST /tenant HTTP/1.1\r\nHost: x\r\nConnection: close, Content-Length\r\n";

        assertThat(Http.readAll(HTTP.open(request + "Content-Length: 2\r\n\r\nab")))
                .startsWith("HTTP/1.1 200");
        assertThat(UPSTREAM.last().text()).isEqualTo("ab");
    }

    @Test
    void aHeaderWithOtherPunctuationCannotStandInForOneThatAFilterSetsOrRemoves() {
        HttpHeaders received = forwarded(
                "GET /tenant",
                "X_Tenant: forged",
                "x.tenant: forged",
                "X_Admin: forged",
                "X_Country: forged",
                "My_Own: 1");

        assertThat(received.toString()).doesNotContain("forged");
        assertThat(received.get("My_Own")).isEqualTo("1");
    }

    @Test
    void aKeyWithOtherPunctuationIsTheSameKey() {
        assertThat(HTTP.raw("GET /keyed", "X-Key: a")).startsWith("HTTP/1.1 200");
        assertThat(HTTP.raw("GET /keyed", "X_Key: a")).startsWith("HTTP/1.1 429");
        assertThat(HTTP.raw("GET /keyed", "X-Key: b", "X_Key: a")).startsWith("HTTP/1.1 400");
    }

    @Test
    void aPlanHeaderIsRemovedOnceAReloadNamesItAndARejectedReloadPrintsNoSecret() throws IOException {
        assertThat(forwarded("GET /tenant", "X-Plan: pro").get("X-Plan")).isEqualTo("pro");

        String plans = "rate: 9/s, plan: 'header:X-Plan', plans: [{match: pro, rate: 99/s}]";
        reload(config().route("plans", rateLimit(plans)), "Reloaded");

        assertThat(forwarded("GET /plans", "X-Plan: pro", "X_Plan: pro").toString())
                .doesNotContain("Plan");

        GATEWAY.expectError("old routes stay");
        reload(config().route("twice", rateLimit("rate: 9/s, exempt: ['${partner}', '${partner}']")), "listed twice");

        assertThat(GATEWAY.log()).contains("'${partner}' is listed twice").doesNotContain("partner-key");
    }

    private static void reload(Config config, String logged) throws IOException {
        int before = GATEWAY.log().length();
        Files.writeString(GATEWAY.file(), withCatchAll(config).toString());
        await().atMost(Duration.ofSeconds(30))
                .until(() -> GATEWAY.log().substring(before).contains(logged));
    }

    private static Config withCatchAll(Config config) {
        return config.rawRoute("id: rest, order: 1, uri: '${upstream}'");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "POST /LOGIN",
                "post /login",
                "POST /login#x",
                "POST /login%23x",
                "POST /login%2F",
                "POST /login.",
                "POST /login%20",
                "POST /login%3Ba",
                "POST /(S(a))/login",
                "GET /api%2Flogin",
                "GET /Api%5clogin;a=b",
                "GET /api%252Flogin",
                "GET /report",
                "GET /reports/yearly",
                "GET /reports/YEARLY.",
                "HEAD /Report"
            })
    void anotherSpellingOfALimitedPathMeetsItsLimit(String request) {
        assertThat(HTTP.raw(request)).startsWith("HTTP/1.1 429");
    }

    @ParameterizedTest
    @ValueSource(strings = {"API.example.com", "api.example.com:8080", "api.example.com.", "Api.Example.Com.:80"})
    void anotherSpellingOfALimitedHostMeetsItsLimit(String host) {
        assertThat(HTTP.raw("GET /any", "Host: " + host)).startsWith("HTTP/1.1 429");
    }

    @ParameterizedTest
    @CsvSource({"/users/ann/mail, /USERS/ann/mail", "/users/bob/mail, /users/bob%20/mail", "/paths/a/b, /paths/A%2Fb."})
    void anotherSpellingHasTheSameKey(String first, String second) {
        assertThat(HTTP.raw("GET " + first)).startsWith("HTTP/1.1 200");
        assertThat(HTTP.raw("GET " + second)).startsWith("HTTP/1.1 429");
    }

    @ParameterizedTest
    @ValueSource(strings = {"/bucket/a%2Fb", "/files/Api%2Flogin", "/LOGIN", "/USERS/Carol/mail", "/login.css"})
    void whatPassesReachesTheUpstreamAsItWasSent(String path) {
        forwarded("GET " + path);

        assertThat(UPSTREAM.last().target()).isEqualTo(path);
    }

    @Test
    void anotherSpellingOfACapturedHostHasTheSameKey() {
        assertThat(HTTP.raw("GET /", "Host: acme.shop.example")).startsWith("HTTP/1.1 200");
        assertThat(HTTP.raw("GET /", "Host: ACME.shop.example")).startsWith("HTTP/1.1 429");
        assertThat(HTTP.raw("GET /", "Host: acme.shop.example:80")).startsWith("HTTP/1.1 429");
    }

    @Test
    void aHeaderCannotNameAnotherMethodOrPathThanWasLimited() {
        assertThat(HTTP.raw("POST /Report", "X-HTTP-Method-Override: get")).startsWith("HTTP/1.1 429");
        assertThat(forwarded("GET /other", "X-Original-URL: /login").get("X-Original-URL"))
                .isNull();
    }

    @Test
    void aRefusingRouteCannotBeSpeltAroundAndAForwardingLimitRefusesInstead() {
        assertThat(HTTP.raw("GET /Admin/users")).startsWith("HTTP/1.1 403");
        assertThat(HTTP.statuses(2, "/MOVED")).containsExactly(200, 429);
        assertThat(UPSTREAM.received("/other")).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"/small/under, 1000, 200", "/small/over, 5000, 413", "/held/under, 1000, 200"})
    void aChunkedBodyIsMeasuredAsItComes(String path, int bytes, int status) throws IOException {
        String chunks = ("1f4\r\n" + "x".repeat(500) + "\r\n").repeat(bytes / 500) + "0\r\n\r\n";
        try (Socket client = HTTP.open(chunkedPost(path) + chunks)) {
            assertThat(SocketServer.readHead(client)).startsWith("HTTP/1.1 " + status);
        }
        assertThat(UPSTREAM.received(path)).hasSize(status == 200 ? 1 : 0);
    }

    @Test
    void aFilterThatHoldsABodyDoesNotWaitForTheEndOfALargeOne() throws IOException {
        int bytes = (1 << 20) + 1;
        try (Socket client = HTTP.open(chunkedPost("/held/over") + "7fffffff\r\n" + "x".repeat(bytes))) {
            assertThat(SocketServer.readHead(client)).startsWith("HTTP/1.1 413");
        }
    }

    private static String chunkedPost(String path) {
        return "POST " + path + " HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n";
    }

    @Test
    void aLimitBeforeTheCacheCountsHitsAndOneAfterItDoesNot() {
        assertThat(HTTP.statuses(3, "/paid", "Key", "a")).containsExactly(200, 200, 429);
        assertThat(HTTP.get("/paid").status()).isEqualTo(403);
        assertThat(UPSTREAM.received("/paid")).hasSize(1);

        assertThat(HTTP.statuses(3, "/free")).containsOnly(200);
    }

    @Test
    void aCachedResponseGoesOnlyToItsOwnCallerAndPassesEachFilterOnce() {
        List<Response> responses = List.of(
                HTTP.get("/cached/own", "Key", "a", "X-Request-Id", "1"),
                HTTP.get("/cached/own", "Key", "a", "X-Request-Id", "2"));
        assertThat(UPSTREAM.received("/cached/own")).hasSize(1);
        assertThat(responses).allSatisfy(response -> {
            assertThat(response.body()).isEqualTo("upstream");
            assertThat(response.header("X-Before") + response.header("X-After")).isEqualTo("11");
            assertThat(response.header("Cache-Control")).matches("max-age=\\d+, private");
        });

        HTTP.get("/cached/own", "Key", "b");
        HTTP.get("/cached/own");
        assertThat(UPSTREAM.received("/cached/own")).hasSize(3);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "cookie  | Set-Cookie: session=1",
                "private | Cache-Control: max-age=60, Private",
                "vary    | Vary: Accept-Language"
            })
    void aResponseForOneRequestIsNotServedToAnother(String name, String header) {
        HTTP.get("/cached/" + name, "Do-Header", header, "Accept-Language", "en");
        HTTP.get("/cached/" + name, "Do-Header", header, "Accept-Language", "de");

        assertThat(UPSTREAM.received("/cached/" + name)).hasSize(2);
    }

    @Test
    void aCacheKeepsToItsSize() {
        HTTP.statuses(2, "/tiny/large", "Do-Size", "30000");
        assertThat(UPSTREAM.received("/tiny/large")).hasSize(2);

        for (int i = 0; i < 20; i++) {
            HTTP.get("/tiny/many/" + i % 10, "Do-Size", "8000");
        }
        assertThat(UPSTREAM.received("/tiny/many")).hasSizeGreaterThanOrEqualTo(16);
    }

    @Test
    void aRewrittenBodyIsCachedAsItWasSent() {
        for (int i = 0; i < 2; i++) {
            Response response = HTTP.get(
                    "/json", "Do-Body", "{\"a\":1,\"secret\":2}", "Do-Header", "Content-Type: application/json");
            assertThat(response.body()).isEqualTo("{\"a\":1}");
        }
        assertThat(UPSTREAM.received("/json")).hasSize(1);
    }
}
