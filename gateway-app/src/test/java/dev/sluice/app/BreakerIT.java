package dev.sluice.app;

import static dev.sluice.app.fixture.Config.breaker;
import static dev.sluice.app.fixture.Config.filter;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.EchoSocket;
import dev.sluice.app.fixture.Edition;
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
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

@ParameterizedClass
@EnumSource(Edition.class)
class BreakerIT {
    private static final String[] FAIL = {"Do-Status", "500"};
    private static final String TOUCHY = "sliding-window-size: 2, wait-duration-in-open-state: 1min";
    private static final String SLOW = TOUCHY + ", slow-call-duration-threshold: 300ms, slow-call-rate-threshold: 50";

    private static Upstream upstream;
    private static Upstream backup;
    private static GatewayProcess gateway;
    private static Http http;

    @Parameter
    Edition edition;

    @BeforeParameterizedClassInvocation
    static void start(Edition edition) {
        upstream = new Upstream("upstream");
        backup = new Upstream("backup");
        gateway = GatewayProcess.watched(edition, config()).ready();
        http = gateway.http();
    }

    @AfterParameterizedClassInvocation
    static void stop() {
        gateway.close();
        upstream.close();
        backup.close();
    }

    private static Config config() {
        String toBackup = "fallback: {forward: '" + backup.url() + "'}";
        return new Config(upstream.url())
                .set("sluice.max-replay-size", "256KB")
                .set(
                        "resilience4j.circuitbreaker",
                        "{instances: {tuned: {slidingWindowSize: 4, waitDurationInOpenState: 5000}}, configs: {default: {waitDurationInOpenState: 30s}}}")
                .set("resilience4j.timelimiter.instances.tuned.timeoutDuration", "200ms")
                .route(
                        "sixty",
                        breaker("failure-rate-threshold: 60, sliding-window-size: 10, wait-duration-in-open-state: 1s"))
                .route("plain", "CircuitBreaker")
                .route("patient", "CircuitBreaker")
                .route(
                        "timed",
                        breaker("sliding-window-type: time-based, sliding-window-size: 1, minimum-number-of-calls: 2"))
                .route("slow", breaker(SLOW))
                .route(
                        "not-slow",
                        breaker(SLOW + ", timeout: 500ms"),
                        Config.rateLimit("rate: 1/s, burst: 1, max-wait: 3s, key: path"))
                .route("own-refusals", breaker(TOUCHY + ", failure-rate-threshold: 100"), "RateLimit=1/h,header:User")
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
                .routeTo("refused", Upstream.dead(), breaker(toBackup))
                .route(
                        "backed",
                        breaker("timeout: 300ms, minimum-number-of-calls: 99, sliding-window-size: 99, " + toBackup))
                .route("stock", breaker("name: legacy, fallbackUri: 'forward:/reason'"))
                .routeTo("stock-dead", Upstream.dead(), "RateLimit=1/h", breaker("fallbackUri: 'forward:/reason'"))
                .routeTo("reason", backup.url(), "FallbackHeaders")
                .routeTo("resume", Upstream.dead(), breaker("resumeWithoutError: true"))
                .routeTo("circle", Upstream.dead(), breaker("fallback: {forward: /circle}"))
                .route("retried", filter("Retry", "retries: 2, methods: [POST], backoff: {firstBackoff: 5ms}"));
    }

    @Test
    void opensOnTheSixthFailureOfTenAndRecoversThroughHalfOpen() {
        assertThat(http.statuses(4, "/sixty")).containsOnly(200);
        assertThat(http.statuses(6, "/sixty", FAIL)).containsOnly(500);
        Response open = http.get("/sixty");
        assertThat(List.of(open.status(), open.header("Retry-After"))).containsExactly(503, "1");
        assertThat(open.json().get("type").asString()).endsWith("#temporary-reduced-capacity");
        assertThat(upstream.received("/sixty")).hasSize(10);

        Processes.sleep(1100);
        assertThat(http.statuses(4, "/sixty", FAIL)).containsExactly(500, 500, 500, 503);
        Processes.sleep(1100);
        assertThat(http.statuses(8, "/sixty")).containsOnly(200);
        assertThat(http.statuses(5, "/sixty", FAIL)).containsOnly(500);
        assertThat(http.get("/sixty").status()).isEqualTo(200);
    }

    @Test
    void anUpstreamsOwnErrorPassesThroughUntilTheBreakerOpens() {
        assertThat(http.get("/plain", FAIL).body()).isEqualTo("upstream");
        assertThat(http.statuses(10, "/plain", FAIL)).endsWith(500, 503);
        assertThat(http.get("/plain").header("Retry-After")).isIn("29", "30");
    }

    @Test
    void aHundredSlowCallsInParallelAllSucceed() {
        assertThat(http.burst(100, "/patient", "Do-Delay", "1500"))
                .extracting(Response::status)
                .containsOnly(200);
    }

    @Test
    void aTimeBasedWindowForgets() {
        http.get("/timed", FAIL);
        Processes.sleep(2100);
        assertThat(http.statuses(2, "/timed", FAIL)).containsOnly(500);
        assertThat(http.statuses(2, "/timed", FAIL)).endsWith(503);
    }

    @Test
    void slowCallsOpenIt() {
        assertThat(http.statuses(3, "/slow", "Do-Delay", "400")).containsExactly(200, 200, 503);
    }

    @Test
    void queuesUploadsStreamsAndSocketsAreNeitherCutNorSlow() throws IOException {
        assertThat(http.burst(3, "/not-slow/queued"))
                .extracting(Response::status)
                .containsOnly(200);
        try (Socket upload = http.open(
                        "POST /not-slow/upload HTTP/1.1\r\nHost: x\r\nContent-Length: 2\r\nConnection: close\r\n\r\na");
                EchoSocket socket = new EchoSocket(gateway.port(), "/not-slow/socket")) {
            assertThat(http.get("/not-slow/events", "Do-Events", "15").body()).endsWith("data: 14\n\n");
            SocketServer.write(upload, "b");
            assertThat(Http.readAll(upload)).startsWith("HTTP/1.1 200");
            assertThat(socket.echo("still here")).isEqualTo("still here");
        }
        assertThat(http.get("/not-slow/after").status()).isEqualTo(200);
    }

    @Test
    void theGatewaysOwnRefusalsCountNeitherWay() {
        http.get("/own-refusals", "User", "a", FAIL[0], FAIL[1]);
        assertThat(http.statuses(5, "/own-refusals", "User", "a")).containsOnly(429);
        http.get("/own-refusals", "User", "b", FAIL[0], FAIL[1]);
        assertThat(http.get("/own-refusals", "User", "c").status()).isEqualTo(503);
        assertThatThrownBy(() -> new EchoSocket(gateway.port(), "/own-refusals"))
                .hasRootCauseMessage("Unexpected HTTP response status code 503");
    }

    @Test
    void aClientsAbortCancelsTheCallAndIsNoFailure() throws IOException {
        for (int i = 0; i < 3; i++) {
            Socket client = http.open("GET /aborts HTTP/1.1\r\nHost: x\r\nDo-Delay: 60000\r\n\r\n");
            await().until(() -> upstream.inFlight() == 1);
            client.close();
            await().until(() -> upstream.inFlight() == 0);
        }
        assertThat(http.get("/aborts").status()).isEqualTo(200);
    }

    @Test
    void halfOpenAllowsOnlyItsTrials() {
        http.get("/trials", FAIL);
        Processes.sleep(600);
        assertThat(Http.count(http.burst(6, "/trials", "Do-Delay", "700"), 200)).isEqualTo(2);
    }

    @Test
    void aTrialThatNeverEndsDoesNotHoldItHalfOpen() throws IOException {
        http.get("/stuck", FAIL);
        Processes.sleep(400);
        try (Socket endless = http.open("POST /stuck HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n\r\na")) {
            await().until(() -> upstream.inFlight() == 1);
            assertThat(http.get("/stuck").status()).isEqualTo(503);
            await().until(() -> http.get("/stuck").status() == 200);
            assertThat(endless.getInputStream().available()).isZero();
        }
        await().until(() -> upstream.inFlight() == 0);
    }

    @Test
    void routesShareABreakerByName() {
        http.statuses(2, "/shared-a", FAIL);
        assertThat(http.get("/shared-b").status()).isEqualTo(503);
    }

    @Test
    void inlineSettingsWinOverAnInstancesWhichWinOverTheDefaults() {
        assertThat(http.statuses(5, "/tuned", "Do-Delay", "5000")).containsExactly(504, 504, 504, 504, 503);
        assertThat(http.get("/tuned").header("Retry-After")).isIn("89", "90");
    }

    @Test
    void everyFailureGetsTheFallbackButNoWriteIsFaked() {
        Response fallback = http.get("/fixed", FAIL[0], FAIL[1], "Do-Header", "Set-Cookie: a=b");
        assertThat(List.of(fallback.status(), fallback.body(), fallback.header("Cache-Control")))
                .containsExactly(200, "default", "no-store");
        assertThat(fallback.header("Set-Cookie")).isNull();
        assertThat(http.send("POST", "/fixed", "x", FAIL).status()).isEqualTo(503);
    }

    @Test
    void statusCodesReplaceTheUsualOnes() {
        assertThat(http.get("/codes", FAIL).status()).isEqualTo(500);
        assertThat(http.get("/codes", "Do-Status", "404").status()).isEqualTo(307);
    }

    @Test
    void aPostThatNeverLeftGoesToTheFallbackWholeWhateverItsSize() {
        assertThat(http.send("POST", "/refused/a%2Fb?sig=x==", Payload.chunked(900_000))
                        .body())
                .isEqualTo("backup");
        assertThat(backup.last())
                .extracting(Upstream.Received::target, Upstream.Received::digest)
                .containsExactly("/refused/a%2Fb?sig=x==", Payload.digest(900_000));
    }

    @Test
    void aPostThatTimedOutIsSentAgainOnlyWithAnIdempotencyKey() {
        assertThat(http.send("POST", "/backed/plain", "order", "Do-Delay", "600")
                        .status())
                .isEqualTo(504);
        assertThat(backup.received("/backed/plain")).isEmpty();
        assertThat(http.send("POST", "/backed/keyed", "order", "Do-Delay", "600", "Idempotency-Key", "k")
                        .body())
                .isEqualTo("backup");
        assertThat(backup.last().text()).isEqualTo("order");
    }

    @ParameterizedTest
    @CsvSource({"262144, backup", "262145, upstream"})
    void pastTheReplayLimitTheFirstOutcomeStands(int size, String answeredBy) {
        assertThat(http.send("PUT", "/backed/big", Payload.chunked(size), FAIL).body())
                .isEqualTo(answeredBy);
    }

    @ParameterizedTest
    @CsvSource({"200000, 3", "900000, 1"})
    void retryReplaysABodyUpToTheLimit(int size, int attempts) {
        assertThat(http.send("POST", "/retried/" + size, Payload.chunked(size), FAIL)
                        .status())
                .isEqualTo(500);
        assertThat(upstream.received("/retried/" + size))
                .hasSize(attempts)
                .extracting(Upstream.Received::digest)
                .containsOnly(Payload.digest(size));
    }

    @Test
    void stockArgumentsKeepTheirMeaning() {
        assertThat(http.get("/stock", FAIL).body()).isEqualTo("upstream");
        assertThat(http.get("/stock-dead?q=1").body()).isEqualTo("backup");
        assertThat(backup.last().target()).isEqualTo("/reason?q=1");
        assertThat(backup.last().headers().get("Root-Cause-Exception-Type")).contains("ConnectException");
        assertThat(http.get("/resume").status()).isEqualTo(200);
    }

    @Test
    void aFallbackThatLeadsInACircleIsCut() {
        assertThat(http.get("/circle").status()).isEqualTo(502);
    }
}
