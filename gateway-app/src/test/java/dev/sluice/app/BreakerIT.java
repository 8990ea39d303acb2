package dev.sluice.app;

import static dev.sluice.app.fixture.Config.breaker;
import static dev.sluice.app.fixture.Config.filter;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.EchoSocket;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http;
import dev.sluice.app.fixture.Http.Response;
import dev.sluice.app.fixture.Payload;
import dev.sluice.app.fixture.SocketServer;
import dev.sluice.app.fixture.Upstream;
import dev.sluice.redis.fixture.Processes;
import java.io.IOException;
import java.net.Socket;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BreakerIT {
    private static final String[] FAIL = {"Do-Status", "500"};
    private static final String TOUCHY = "sliding-window-size: 2, wait-duration-in-open-state: 1min";
    private static final String SLOW = TOUCHY + ", slow-call-duration-threshold: 300ms, slow-call-rate-threshold: 50";

    @AutoClose
    private static final Upstream UPSTREAM = new Upstream("upstream");

    @AutoClose
    private static final Upstream BACKUP = new Upstream("backup");

    private static final String TO_BACKUP = "fallback: {forward: '" + BACKUP.url() + "'}";

    @AutoClose
    private static final GatewayProcess GATEWAY = GatewayProcess.watched(new Config(UPSTREAM.url())
                    .set("sluice.max-replay-size", "256KB")
                    .set(
                            "resilience4j.circuitbreaker",
                            "{instances: {tuned: {slidingWindowSize: 4, waitDurationInOpenState: 5000}}, configs: {default: {waitDurationInOpenState: 30s}}}")
                    .set("resilience4j.timelimiter.instances.tuned.timeoutDuration", "200ms")
                    .route(
                            "sixty",
                            breaker(
                                    "failure-rate-threshold: 60, sliding-window-size: 10, wait-duration-in-open-state: 1s"))
                    .route("plain", "CircuitBreaker")
                    .route("patient", "CircuitBreaker")
                    .route(
                            "timed",
                            breaker(
                                    "sliding-window-type: time-based, sliding-window-size: 1, minimum-number-of-calls: 2"))
                    .route("slow", breaker(SLOW))
                    .route(
                            "not-slow",
                            breaker(SLOW + ", timeout: 500ms"),
                            Config.rateLimit("rate: 1/s, burst: 1, max-wait: 3s, key: path"))
                    .route(
                            "own-refusals",
                            breaker(TOUCHY + ", failure-rate-threshold: 100"),
                            "RateLimit=1/h,header:User")
                    .route("aborts", breaker(TOUCHY))
                    .route(
                            "trials",
                            breaker(
                                    "sliding-window-size: 1, wait-duration-in-open-state: 500ms, permitted-number-of-calls-in-half-open-state: 2"))
                    .route(
                            "stuck",
                            breaker(
                                    "sliding-window-size: 1, wait-duration-in-open-state: 300ms, permitted-number-of-calls-in-half-open-state: 1, timeout: 300ms"))
                    .route("shared-a", breaker("name: shared, " + TOUCHY))
                    .route("shared-b", breaker("name: shared, " + TOUCHY))
                    .route("tuned", breaker("wait-duration-in-open-state: 90s"))
                    .route("fixed", breaker("fallback: {status: 200, body: default}"))
                    .route("codes", breaker("statusCodes: [NOT_FOUND], fallback: {redirect: /elsewhere, status: 307}"))
                    .routeTo("refused", Upstream.dead(), breaker(TO_BACKUP))
                    .route(
                            "backed",
                            breaker("timeout: 300ms, minimum-number-of-calls: 99, sliding-window-size: 99, "
                                    + TO_BACKUP))
                    .route("stock", breaker("name: legacy, fallbackUri: 'forward:/reason'"))
                    .routeTo("stock-dead", Upstream.dead(), "RateLimit=1/h", breaker("fallbackUri: 'forward:/reason'"))
                    .routeTo("reason", BACKUP.url(), "FallbackHeaders")
                    .routeTo("resume", Upstream.dead(), breaker("resumeWithoutError: true"))
                    .routeTo("circle", Upstream.dead(), breaker("fallback: {forward: /circle}"))
                    .route("retried", filter("Retry", "retries: 2, methods: [POST], backoff: {firstBackoff: 5ms}")))
            .ready();

    private static final Http HTTP = GATEWAY.http();

    @Test
    void opensOnTheSixthFailureOfTenAndRecoversThroughHalfOpen() {
        assertThat(HTTP.statuses(4, "/sixty")).containsOnly(200);
        assertThat(HTTP.statuses(6, "/sixty", FAIL)).containsOnly(500);
        Response open = HTTP.get("/sixty");
        assertThat(List.of(open.status(), open.header("Retry-After"))).containsExactly(503, "1");
        assertThat(open.json().get("type").asString()).endsWith("#temporary-reduced-capacity");
        assertThat(UPSTREAM.received("/sixty")).hasSize(10);

        Processes.sleep(1100);
        assertThat(HTTP.statuses(4, "/sixty", FAIL)).containsExactly(500, 500, 500, 503);
        Processes.sleep(1100);
        assertThat(HTTP.statuses(8, "/sixty")).containsOnly(200);
        assertThat(HTTP.statuses(5, "/sixty", FAIL)).containsOnly(500);
        assertThat(HTTP.get("/sixty").status()).isEqualTo(200);
    }

    @Test
    void anUpstreamsOwnErrorPassesThroughUntilTheBreakerOpens() {
        assertThat(HTTP.get("/plain", FAIL).body()).isEqualTo("upstream");
        assertThat(HTTP.statuses(10, "/plain", FAIL)).endsWith(500, 503);
        assertThat(HTTP.get("/plain").header("Retry-After")).isIn("29", "30");
    }

    @Test
    void aHundredSlowCallsInParallelAllSucceed() {
        assertThat(HTTP.burst(100, "/patient", "Do-Delay", "1500"))
                .extracting(Response::status)
                .containsOnly(200);
    }

    @Test
    void aTimeBasedWindowForgets() {
        HTTP.get("/timed", FAIL);
        Processes.sleep(2100);
        assertThat(HTTP.statuses(2, "/timed", FAIL)).containsOnly(500);
        assertThat(HTTP.statuses(2, "/timed", FAIL)).endsWith(503);
    }

    @Test
    void slowCallsOpenIt() {
        assertThat(HTTP.statuses(3, "/slow", "Do-Delay", "400")).containsExactly(200, 200, 503);
    }

    @Test
    void queuesUploadsStreamsAndSocketsAreNeitherCutNorSlow() throws IOException {
        assertThat(HTTP.burst(3, "/not-slow/queued"))
                .extracting(Response::status)
                .containsOnly(200);
        try (Socket upload = HTTP.open(
                        "POST /not-slow/upload HTTP/1.1\r\nHost: x\r\nContent-Length: 2\r\nConnection: close\r\n\r\na");
                EchoSocket socket = new EchoSocket(GATEWAY.port(), "/not-slow/socket")) {
            assertThat(HTTP.get("/not-slow/events", "Do-Events", "15").body()).endsWith("data: 14\n\n");
            SocketServer.write(upload, "b");
            assertThat(Http.readAll(upload)).startsWith("HTTP/1.1 200");
            assertThat(socket.echo("still here")).isEqualTo("still here");
        }
        assertThat(HTTP.get("/not-slow/after").status()).isEqualTo(200);
    }

    @Test
    void theGatewaysOwnRefusalsCountNeitherWay() {
        HTTP.get("/own-refusals", "User", "a", FAIL[0], FAIL[1]);
        assertThat(HTTP.statuses(5, "/own-refusals", "User", "a")).containsOnly(429);
        HTTP.get("/own-refusals", "User", "b", FAIL[0], FAIL[1]);
        assertThat(HTTP.get("/own-refusals", "User", "c").status()).isEqualTo(503);
        assertThatThrownBy(() -> new EchoSocket(GATEWAY.port(), "/own-refusals"))
                .hasRootCauseMessage("Unexpected HTTP response status code 503");
    }

    @Test
    void aClientsAbortCancelsTheCallAndIsNoFailure() throws IOException {
        for (int i = 0; i < 3; i++) {
            Socket client = HTTP.open("GET /aborts HTTP/1.1\r\nHost: x\r\nDo-Delay: 60000\r\n\r\n");
            await().until(() -> UPSTREAM.inFlight() == 1);
            client.close();
            await().until(() -> UPSTREAM.inFlight() == 0);
        }
        assertThat(HTTP.get("/aborts").status()).isEqualTo(200);
    }

    @Test
    void halfOpenAllowsOnlyItsTrials() {
        HTTP.get("/trials", FAIL);
        Processes.sleep(600);
        assertThat(Http.count(HTTP.burst(6, "/trials", "Do-Delay", "700"), 200)).isEqualTo(2);
    }

    @Test
    void aTrialThatNeverEndsDoesNotHoldItHalfOpen() throws IOException {
        HTTP.get("/stuck", FAIL);
        Processes.sleep(400);
        try (Socket endless = HTTP.open("POST /stuck HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n\r\na")) {
            await().until(() -> UPSTREAM.inFlight() == 1);
            assertThat(HTTP.get("/stuck").status()).isEqualTo(503);
            await().until(() -> HTTP.get("/stuck").status() == 200);
            assertThat(endless.getInputStream().available()).isZero();
        }
        await().until(() -> UPSTREAM.inFlight() == 0);
    }

    @Test
    void routesShareABreakerByName() {
        HTTP.statuses(2, "/shared-a", FAIL);
        assertThat(HTTP.get("/shared-b").status()).isEqualTo(503);
    }

    @Test
    void inlineSettingsWinOverAnInstancesWhichWinOverTheDefaults() {
        assertThat(HTTP.statuses(5, "/tuned", "Do-Delay", "5000")).containsExactly(504, 504, 504, 504, 503);
        assertThat(HTTP.get("/tuned").header("Retry-After")).isIn("89", "90");
    }

    @Test
    void everyFailureGetsTheFallbackButNoWriteIsFaked() {
        Response fallback = HTTP.get("/fixed", FAIL[0], FAIL[1], "Do-Header", "Set-Cookie: a=b");
        assertThat(List.of(fallback.status(), fallback.body(), fallback.header("Cache-Control")))
                .containsExactly(200, "default", "no-store");
        assertThat(fallback.header("Set-Cookie")).isNull();
        assertThat(HTTP.send("POST", "/fixed", "x", FAIL).status()).isEqualTo(503);
    }

    @Test
    void statusCodesReplaceTheUsualOnes() {
        assertThat(HTTP.get("/codes", FAIL).status()).isEqualTo(500);
        assertThat(HTTP.get("/codes", "Do-Status", "404").status()).isEqualTo(307);
    }

    @Test
    void aPostThatNeverLeftGoesToTheFallbackWholeWhateverItsSize() {
        assertThat(HTTP.send("POST", "/refused/a%2Fb?sig=x==", Payload.chunked(900_000))
                        .body())
                .isEqualTo("backup");
        assertThat(BACKUP.last())
                .extracting(Upstream.Received::target, Upstream.Received::digest)
                .containsExactly("/refused/a%2Fb?sig=x==", Payload.digest(900_000));
    }

    @Test
    void aPostThatTimedOutIsSentAgainOnlyWithAnIdempotencyKey() {
        assertThat(HTTP.send("POST", "/backed/plain", "order", "Do-Delay", "600")
                        .status())
                .isEqualTo(504);
        assertThat(BACKUP.received("/backed/plain")).isEmpty();
        assertThat(HTTP.send("POST", "/backed/keyed", "order", "Do-Delay", "600", "Idempotency-Key", "k")
                        .body())
                .isEqualTo("backup");
        assertThat(BACKUP.last().text()).isEqualTo("order");
    }

    @ParameterizedTest
    @CsvSource({"262144, backup", "262145, upstream"})
    void pastTheReplayLimitTheFirstOutcomeStands(int size, String answeredBy) {
        assertThat(HTTP.send("PUT", "/backed/big", Payload.chunked(size), FAIL).body())
                .isEqualTo(answeredBy);
    }

    @ParameterizedTest
    @CsvSource({"200000, 3", "900000, 1"})
    void retryReplaysABodyUpToTheLimit(int size, int attempts) {
        assertThat(HTTP.send("POST", "/retried/" + size, Payload.chunked(size), FAIL)
                        .status())
                .isEqualTo(500);
        assertThat(UPSTREAM.received("/retried/" + size))
                .hasSize(attempts)
                .extracting(Upstream.Received::digest)
                .containsOnly(Payload.digest(size));
    }

    @Test
    void stockArgumentsKeepTheirMeaning() {
        assertThat(HTTP.get("/stock", FAIL).body()).isEqualTo("upstream");
        assertThat(HTTP.get("/stock-dead?q=1").body()).isEqualTo("backup");
        assertThat(BACKUP.last().target()).isEqualTo("/reason?q=1");
        assertThat(BACKUP.last().headers().get("Root-Cause-Exception-Type")).contains("ConnectException");
        assertThat(HTTP.get("/resume").status()).isEqualTo(200);
    }

    @Test
    void aFallbackThatLeadsInACircleIsCut() {
        assertThat(HTTP.get("/circle").status()).isEqualTo(502);
    }
}
