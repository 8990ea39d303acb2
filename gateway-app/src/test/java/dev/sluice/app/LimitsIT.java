package dev.sluice.app;

import static dev.sluice.app.fixture.Config.filter;
import static dev.sluice.app.fixture.Config.rateLimit;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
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
import dev.sluice.redis.fixture.SharedRedis;
import java.io.IOException;
import java.net.Socket;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What limits do to requests, with either store, and in the starter. */
@ParameterizedClass
@CsvSource({"DISTRIBUTION, false", "DISTRIBUTION, true", "STARTER, true"})
class LimitsIT {
    @AutoClose
    private static final Upstream OVERFLOW = new Upstream("overflow");

    private static Upstream upstream;
    private static GatewayProcess gateway;
    private static Http http;

    @Parameter(0)
    Edition edition;

    @Parameter(1)
    boolean onRedis;

    @BeforeParameterizedClassInvocation
    static void start(Edition edition, boolean onRedis) {
        upstream = new Upstream("upstream");
        Config config = withReplies(counting(new Config(upstream.url())));
        gateway = GatewayProcess.watched(edition, onRedis ? config.redis(SharedRedis.URL) : config)
                .ready();
        http = gateway.http();
    }

    private static Config counting(Config config) {
        return config.set("sluice.trusted-proxies", "[127.0.0.1]")
                .route(
                        "headers",
                        rateLimit("rate: 2/min, name: minute"),
                        rateLimit("rate: 100/1500ms, name: odd"),
                        filter("ConcurrencyLimit", "max: 5, name: slots"))
                .route("closed", "RateLimit=0/s")
                .route("one", "RateLimit=1/min")
                .route("two", "RateLimit=1/min")
                .route("shared-a", rateLimit("rate: 2/min, name: both, shared: true"))
                .route("shared-b", rateLimit("rate: 2 per minute, name: both, shared: true"))
                .route("fair", "RateLimit=6/min,route", "RateLimit=2/min,header:User")
                .route(
                        "apart",
                        "RateLimit=6/min,route",
                        "AddRequestHeader=X-Between,yes",
                        "RateLimit=2/min,header:User")
                .route("retry-after", rateLimit("rate: 1/2s, burst: 1"))
                .route("bucket", rateLimit("rate: 10/s, burst: 100"))
                .route("leaky", rateLimit("rate: 10/s, algorithm: leaky-bucket, max-wait: 6s"))
                .route("room", rateLimit("rate: 1/s, burst: 3, max-wait: 1min, max-queue: 2"))
                .route("watch", watched())
                .route("hang-up", watched(rateLimit("rate: 1/2s, burst: 1, max-wait: 3s")))
                .route("window-wait", watched(rateLimit("rate: 2/s, max-wait: 3s")))
                .route("shadow", rateLimit("rate: 1/min, shadow: true"))
                .route("cost", rateLimit("rate: 10/min, cost: 4"))
                .route(
                        "tokens",
                        rateLimit("rate: 1000/h, burst: 1000, cost: 'response-header:X-Tokens'"),
                        "RemoveResponseHeader=X-Tokens")
                .route(
                        "plans",
                        rateLimit(
                                "rate: 1/min, key: 'header:User', plan: 'header:Plan', exempt: [monitor, 10.1.0.0/16],"
                                        + "plans: [{match: pro, rate: 3/min}, {match: [max, staff], rate: unlimited}],"
                                        + "overrides: [{match: 'vip@example.com', rate: 4/min}, {match: banned, rate: 0/s}, {match: 10.1.2.0/24, rate: 2/min}]"));
    }

    private static Config withReplies(Config config) {
        return config.route(
                        "default-data",
                        rateLimit(
                                "rate: 0/s, on-limit: {status: 200, content-type: application/json, body: '{\"ok\":1}', headers: {X-Degraded: 'yes'}}"))
                .route("redirect", rateLimit("rate: 0/s, on-limit: {redirect: 'https://example.com/busy'}"))
                .route("unavailable", rateLimit("rate: 1/min, on-limit: {status: 503}"))
                .route("overflow", rateLimit("rate: 0/s, on-limit: {forward: '" + OVERFLOW.url() + "'}"))
                .route("inside", rateLimit("rate: 0/s, on-limit: {forward: /cheap}"))
                .routeTo(
                        "cheap",
                        "no://op",
                        "Respond=200,cheap, cheerful",
                        "RateLimit=1/min",
                        "AddResponseHeader=X-Cheap,yes")
                .route("ping", rateLimit("rate: 0/s, on-limit: {forward: /pong}"))
                .route("pong", rateLimit("rate: 0/s, on-limit: {forward: /ping}"))
                .route("retried", "Retry=3", "RateLimit=2/min")
                .route("socket", "ConcurrencyLimit=1,route")
                .route("stream", "ConcurrencyLimit=1,route")
                .route("throttled", "BandwidthLimit=100KB/s")
                .route(
                        "stock",
                        filter(
                                "RequestRateLimiter",
                                "redis-rate-limiter.replenishRate: 1, redis-rate-limiter.burstCapacity: 60,"
                                        + "redis-rate-limiter.requestedTokens: 30, key-resolver: 'header:User', statusCode: SERVICE_UNAVAILABLE, empty-key-status: UNAUTHORIZED"))
                .rawRoute(
                        "id: cors, uri: '${upstream}', predicates: ['Path=/first,/cors', Method=GET], filters: [RateLimit=1/min],"
                                + "metadata: {cors: {allowedOrigins: 'https://app.example', allowedMethods: [GET]}}");
    }

    /** Limits that refuse nobody, before a route's own. Through them /watch sees a waiter come and go. */
    private static String[] watched(String... filters) {
        String byWaiter = "shared: true, key: 'header:Waiter', ";
        Stream<String> watching = Stream.of(
                rateLimit(byWaiter + "name: seen, rate: 999/h"),
                filter("ConcurrencyLimit", byWaiter + "name: present, max: 99"),
                "AddRequestHeader=X-Between,yes");
        return Stream.concat(watching, Stream.of(filters)).toArray(String[]::new);
    }

    private static String watch(String waiter) {
        return http.get("/watch", "Waiter", waiter).header("RateLimit");
    }

    private static void awaitArrival(String waiter) {
        AtomicInteger unspent = new AtomicInteger(999);
        await().until(() -> watch(waiter).contains("\"seen\";r=" + (unspent.decrementAndGet() - 1) + ";"));
    }

    @AfterParameterizedClassInvocation
    static void stop() {
        gateway.close();
        upstream.close();
    }

    @Test
    void headersReportEachLimitAfterTheUpstreamsOwn() {
        Response first = http.get("/headers", "Do-Header", "RateLimit-Policy: \"theirs\";q=9");
        assertThat(first.header("RateLimit-Policy"))
                .isEqualTo(
                        "\"theirs\";q=9, \"minute\";q=2;w=60, \"odd\";q=100, \"slots\";q=5;qu=\"concurrent-requests\"");
        assertThat(first.header("RateLimit")).matches("\"minute\";r=1;t=(60|59), \"odd\";r=99;t=[12], \"slots\";r=4");
        assertThat(first.header("X-RateLimit-Limit")).isEqualTo("2");
        assertThat(first.header("X-RateLimit-Remaining")).isEqualTo("1");

        http.get("/headers");
        Response refusal = http.get("/headers");
        assertThat(refusal.status()).isEqualTo(429);
        assertThat(refusal.header("Retry-After"))
                .isEqualTo(refusal.header("X-RateLimit-Reset"))
                .isIn("58", "59", "60");
        assertThat(refusal.header("Content-Type")).isEqualTo("application/problem+json");
        assertThat(refusal.json().get("type").asString())
                .isEqualTo("https://iana.org/assignments/http-problem-types#quota-exceeded");
        assertThat(refusal.json().get("violated-policies")).hasToString("[\"minute\"]");
    }

    @Test
    void aRateOfZeroRefusesWithNoRetryAfter() {
        Response refusal = http.get("/closed");
        assertThat(refusal.status()).isEqualTo(429);
        assertThat(refusal.header("Retry-After")).isNull();
    }

    @Test
    void aCallerWhoWaitsForRetryAfterIsAdmitted() {
        http.get("/retry-after");
        Processes.sleep(1000 * Long.parseLong(http.get("/retry-after").header("Retry-After")));
        assertThat(http.get("/retry-after").status()).isEqualTo(200);
    }

    @Test
    void routesCountApartUnlessTheLimitIsShared() {
        assertThat(Stream.of("/one", "/two", "/one").map(path -> http.get(path).status()))
                .containsExactly(200, 200, 429);
        assertThat(Stream.of("/shared-a", "/shared-b", "/shared-a", "/shared-b")
                        .map(path -> http.get(path).status()))
                .containsExactly(200, 200, 429, 429);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/fair", "/apart"})
    void aCallerFarOverItsOwnLimitLeavesTheRoutesRemainderToOthers(String path) {
        assertThat(Collections.frequency(http.statuses(30, path, "User", "greedy"), 200))
                .isEqualTo(2);
        assertThat(IntStream.range(0, 5)
                        .map(i -> http.get(path, "User", "user" + i).status()))
                .containsExactly(200, 200, 200, 200, 429);
    }

    @Test
    void aBucketPassesABurstThatALeakyBucketSpaces() {
        assertThat(http.burst(50, "/bucket")).extracting(Response::status).containsOnly(200);
        assertThat(http.burst(50, "/leaky")).extracting(Response::status).containsOnly(200);
        List<Upstream.Received> arrivals = upstream.received("/leaky");
        for (int i = 10; i < 50; i++) {
            assertThat(NANOSECONDS.toMillis(
                            arrivals.get(49).nanos() - arrivals.get(i).nanos()))
                    .isCloseTo((49 - i) * 100L, within(80L));
        }
    }

    @Test
    void aFullQueueRefusesAndTheRestLeave() {
        List<Response> responses = http.burst(12, "/room");
        assertThat(Http.count(responses, 200)).isEqualTo(5);
        assertThat(Http.count(responses, 429)).isEqualTo(7);
    }

    @Test
    void waitersLeaveInOrderOfArrival() {
        Http.all(IntStream.range(0, 6).mapToObj(i -> {
            CompletableFuture<Response> answer = http.getLater("/window-wait/" + i, "Waiter", "number" + i);
            awaitArrival("number" + i);
            return answer;
        }));
        assertThat(upstream.received("/window-wait"))
                .extracting(Upstream.Received::target)
                .isSorted()
                .hasSize(6);
    }

    @Test
    void aWaiterWhoHangsUpIsRefundedAndNeverForwarded() throws IOException {
        http.get("/hang-up");
        Socket waiter = http.open("GET /hang-up/gone HTTP/1.1\r\nHost: x\r\nWaiter: gone\r\n\r\n");
        awaitArrival("gone");
        waiter.close();
        await().until(() -> watch("gone").contains("\"present\";r=98"));
        assertThat(http.get("/hang-up").status()).isEqualTo(200);
        // It had the waiter's turn, not the one after.
        assertThat(upstream.last().nanos()
                        - upstream.received("/hang-up").get(0).nanos())
                .isLessThan(Duration.ofSeconds(3).toNanos());
        assertThat(upstream.received("/hang-up/gone")).isEmpty();
    }

    @Test
    void aShadowLimitNeitherRefusesNorShows() {
        assertThat(http.burst(3, "/shadow"))
                .allMatch(response -> response.status() == 200 && response.header("RateLimit") == null);
    }

    @Test
    void aCostTakesSeveralUnits() {
        assertThat(http.statuses(3, "/cost")).containsExactly(200, 200, 429);
    }

    @Test
    void aReportedCostIsChargedAfterwardsAsDebtIfNeedBe() {
        assertThat(http.get("/tokens", "Do-Header", "X-Tokens: 400").header("X-RateLimit-Remaining"))
                .isEqualTo("600");
        assertThat(http.get("/tokens", "Do-Header", "X-Tokens: lots").header("X-RateLimit-Remaining"))
                .isEqualTo("599");
        assertThat(http.get("/tokens", "Do-Header", "X-Tokens: 1599").status()).isEqualTo(200);
        assertThat(Integer.parseInt(http.get("/tokens").header("Retry-After"))).isCloseTo(3600, within(10));
    }

    @ParameterizedTest
    @CsvSource({
        "ann, free, 192.0.2.1, 1",
        "bea, pro, 192.0.2.1, 3",
        "cy, staff, 192.0.2.1, 9",
        "vip@example.com, pro, 192.0.2.1, 4",
        "banned, max, 10.1.0.1, 0",
        "monitor, free, 192.0.2.1, 9",
        "dee, free, 10.1.9.9, 9",
        "eve, pro, 10.1.2.3, 2",
        "10.1.9.9, free, 192.0.2.1, 1"
    })
    void plansOverridesAndExemptionsChooseTheRate(String user, String plan, String address, int admitted) {
        assertThat(Collections.frequency(
                        http.statuses(9, "/plans", "User", user, "Plan", plan, "X-Forwarded-For", address), 200))
                .isEqualTo(admitted);
    }

    @Test
    void defaultDataAnswersReadsButFakesNoWrite() {
        Response read = http.get("/default-data");
        assertThat(List.of(read.status(), read.body(), read.header("Content-Type"), read.header("X-Degraded")))
                .containsExactly(200, "{\"ok\":1}", "application/json", "yes");
        assertThat(http.send("POST", "/default-data", "x").status()).isEqualTo(429);
    }

    @Test
    void aReplyCanRedirectOrChangeTheStatus() {
        assertThat(http.get("/redirect").status()).isEqualTo(302);
        assertThat(http.get("/redirect").header("Location")).isEqualTo("https://example.com/busy");
        http.get("/unavailable");
        Response refusal = http.get("/unavailable");
        assertThat(refusal.status()).isEqualTo(503);
        assertThat(refusal.json().get("type").asString()).endsWith("#temporary-reduced-capacity");
        assertThat(refusal.header("Retry-After")).isNotNull();
    }

    @Test
    void aReplyCanForwardToAnotherServiceOrRoute() {
        assertThat(http.send("POST", "/overflow/a%2Fb?sig=x==", "order").body()).isEqualTo("overflow");
        assertThat(OVERFLOW.last())
                .extracting(Upstream.Received::target, Upstream.Received::text)
                .containsExactly("/overflow/a%2Fb?sig=x==", "order");
        Response inside = http.get("/inside");
        assertThat(List.of(inside.body(), inside.header("X-Cheap"))).containsExactly("cheap, cheerful", "yes");
        assertThat(http.get("/inside").status()).isEqualTo(429);
        assertThat(http.get("/ping").status()).isEqualTo(429);
    }

    @Test
    void aRetriedRequestIsChargedOnce() {
        assertThat(http.statuses(3, "/retried", "Do-Status", "500")).containsExactly(500, 500, 429);
        assertThat(upstream.received("/retried")).hasSize(8);
    }

    @Test
    void aWebSocketHoldsItsSlotUntilItCloses() {
        try (EchoSocket socket = new EchoSocket(gateway.port(), "/socket/a%2Fb?sig=x==")) {
            assertThat(socket.echo("hello")).isEqualTo("hello");
            assertThat(upstream.received("/socket/").get(0).target()).isEqualTo("/socket/a%2Fb?sig=x==");
            assertThat(http.get("/socket").header("Retry-After")).isEqualTo("1");
        }
        await().until(() -> http.get("/socket").status() == 200);
    }

    @Test
    void anEventStreamHoldsItsSlotToTheLastByte() throws IOException {
        try (Socket stream =
                http.open("GET /stream HTTP/1.1\r\nHost: x\r\nDo-Events: 10\r\nConnection: close\r\n\r\n")) {
            assertThat(SocketServer.readHead(stream)).contains("text/event-stream");
            assertThat(http.get("/stream").status()).isEqualTo(429);
            assertThat(Http.readAll(stream)).contains("data: 9");
        }
        await().until(() -> http.get("/stream").status() == 200);
    }

    @Test
    void anAbortedDownloadLeavesTheBandwidthToTheNext() throws IOException {
        try (Socket aborted = http.open("GET /throttled HTTP/1.1\r\nHost: x\r\nDo-Size: 90000000\r\n\r\n")) {
            assertThat(aborted.getInputStream().readNBytes(30_000)).hasSize(30_000);
        }
        assertThat(http.download("/throttled", "Do-Size", "50000"))
                .succeedsWithin(Duration.ofSeconds(5))
                .isEqualTo(Payload.digest(50_000));
    }

    @Test
    void aStockRequestRateLimiterKeepsItsHeadersAndStatuses() {
        Response first = http.get("/stock", "User", "ann");
        assertThat(Stream.of("Remaining", "Replenish-Rate", "Burst-Capacity", "Requested-Tokens")
                        .map(name -> first.header("X-RateLimit-" + name)))
                .containsExactly("30", "1", "60", "30");
        assertThat(http.statuses(2, "/stock", "User", "ann")).containsExactly(200, 503);
        assertThat(http.get("/stock").status()).isEqualTo(401);
    }

    @Test
    void preflightsAreFreeAndARefusalIsReadableByScripts() {
        String[] origin = {"Origin", "https://app.example"};
        for (int i = 0; i < 3; i++) {
            assertThat(http.send("OPTIONS", "/cors", "", origin[0], origin[1], "Access-Control-Request-Method", "GET")
                            .status())
                    .isEqualTo(200);
        }
        assertThat(http.get("/cors", origin).status()).isEqualTo(200);
        Response refusal = http.get("/cors", origin);
        assertThat(refusal.status()).isEqualTo(429);
        assertThat(refusal.header("Access-Control-Allow-Origin")).isEqualTo(origin[1]);
        assertThat(refusal.header("Access-Control-Expose-Headers"))
                .contains("Retry-After", "RateLimit-Policy", "X-RateLimit-Remaining");
        assertThat(http.get("/cors", "Origin", "https://evil.example").status()).isEqualTo(403);
    }
}
