package dev.sluice.app;

import static dev.sluice.app.fixture.Config.filter;
import static dev.sluice.app.fixture.Config.rateLimit;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.Crowd;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http;
import dev.sluice.app.fixture.Http.Response;
import dev.sluice.app.fixture.Jwts;
import dev.sluice.app.fixture.Payload;
import dev.sluice.app.fixture.Upstream;
import dev.sluice.redis.fixture.Processes;
import dev.sluice.redis.fixture.SharedRedis;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Two cold gateways on one Redis. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ClusterIT {
    private static final int MEGABYTE = 1 << 20;
    private static final Map<String, String> ALGORITHMS = Map.of(
            "sliding", "rate: 20/h",
            "fixed", "rate: 20/12month",
            "bucket", "rate: 1/h, burst: 20",
            "leaky", "rate: 1/h, algorithm: leaky-bucket");

    @AutoClose
    private static final Upstream UPSTREAM = new Upstream("upstream");

    private static final Config CONFIG = config();

    @AutoClose
    private static final GatewayProcess A = GatewayProcess.shipped(CONFIG);

    @AutoClose
    private static final GatewayProcess B = GatewayProcess.shipped(CONFIG);

    private static Config config() {
        Config config = new Config(UPSTREAM.url())
                .redis(SharedRedis.URL)
                .set("sluice.trusted-proxies", "[127.0.0.1]")
                .set("sluice.user.jwt.secret", Jwts.SECRET)
                .rawRoute("uri: '${upstream}', predicates: [Path=/unnamed], filters: [RateLimit=3/h]")
                .route("slots", filter("ConcurrencyLimit", "max: 8, key: route, max-wait: 20ms"))
                .rawRoute(
                        "id: mix, uri: '${upstream}', predicates: [Path=/mix], metadata: {response-timeout: 150ms}, filters: ["
                                + filter("ConcurrencyLimit", "max: 12, key: route, name: pool, shared: true") + "]")
                .route("pool", filter("ConcurrencyLimit", "max: 12, key: route, name: pool, shared: true"))
                .route("line", filter("ConcurrencyLimit", "max: 2, key: route, max-wait: 20s, lease: 60s"))
                .route("lease", filter("ConcurrencyLimit", "max: 4, key: route, lease: 2s"))
                .route("files", filter("BandwidthLimit", "rate: 3MB/s, key: 'header:User', direction: both"))
                .route("spaced", rateLimit("rate: 5/s, algorithm: leaky-bucket, max-wait: 5s"))
                .route("paced", rateLimit("rate: 2/s, warm-up: 4s, max-wait: 10s"));
        ALGORITHMS.forEach((algorithm, arguments) -> Stream.of("ip", "user", "route")
                .forEach(key -> config.route(algorithm + "-" + key, rateLimit(arguments + ", key: " + key))));
        return config;
    }

    @BeforeAll
    static void ready() {
        A.ready();
        B.ready();
    }

    private static Http node(int index) {
        return (index % 2 == 0 ? A : B).http();
    }

    @ParameterizedTest
    @org.junit.jupiter.api.Order(1)
    @CsvSource({
        "sliding,ip,20",
        "sliding,user,20",
        "sliding,route,20",
        "fixed,ip,20",
        "fixed,user,20",
        "fixed,route,20",
        "bucket,ip,20",
        "bucket,user,20",
        "bucket,route,20",
        "leaky,ip,1",
        "leaky,user,1",
        "leaky,route,1"
    })
    void sixtyFourClientsGetExactlyTheLimit(String algorithm, String key, int limit) {
        List<Response> responses = Http.all(
                IntStream.range(0, 64).mapToObj(i -> node(i).getLater("/" + algorithm + "-" + key, caller(key, i))));
        assertThat(Http.count(responses, 200)).isEqualTo(limit);
        assertThat(Http.count(responses, 429)).isEqualTo(64 - limit);
        assertThat(UPSTREAM.received("/" + algorithm + "-" + key)).hasSize(limit);
    }

    @Test
    void aLeakyBucketSpacesBothNodesRequests() {
        assertThat(Http.all(IntStream.range(0, 20).mapToObj(i -> node(i).getLater("/spaced"))))
                .extracting(Response::status)
                .containsOnly(200);
        assertThat(gapsMillis("/spaced").subList(2, 19))
                .allSatisfy(gap -> assertThat(gap).isCloseTo(200, within(80L)));
    }

    /** All share the named part of their identity, and differ in the others. */
    private static String[] caller(String key, int client) {
        String[] token = Jwts.bearer(key.equals("user") ? "alice" : "user" + client);
        return new String[] {token[0], token[1], "X-Forwarded-For", "203.0.113." + (key.equals("ip") ? 7 : client)};
    }

    @Test
    void warmUpPacesBothNodesOnOneCurve() {
        Http.all(IntStream.range(0, 8).mapToObj(i -> node(i).getLater("/paced")));
        assertThat(gapsMillis("/paced"))
                .zipSatisfy(
                        List.of(1375L, 1125L, 875L, 625L, 500L, 500L, 500L),
                        (gap, expected) -> assertThat(gap).isCloseTo(expected, within(100L)));
    }

    @Test
    void routesWithoutAnIdShareOneCount() {
        assertThat(IntStream.range(0, 5).map(i -> node(i).get("/unnamed").status()))
                .containsExactly(200, 200, 200, 429, 429);
    }

    @Test
    void slotsNeverExceedTheirMaximum() {
        UPSTREAM.takeMostInFlight();
        Crowd.run(32, client -> {
            Random random = new Random(client);
            try (Crowd.Line line = new Crowd.Line(node(client).port())) {
                for (int i = 0; i < 100; i++) {
                    line.get(
                            "/slots",
                            "Do-Delay: " + random.nextInt(15),
                            "Do-Status: " + (random.nextBoolean() ? 200 : 500));
                }
            }
        });
        assertThat(UPSTREAM.takeMostInFlight()).isEqualTo(8);
    }

    @Test
    void noSlotLeaksOverAHundredThousandSuccessesErrorsTimeoutsAndAborts() {
        Map<Integer, LongAdder> statuses = new ConcurrentHashMap<>();
        Crowd.run(16, client -> {
            Random random = new Random(client);
            try (Crowd.Line line = new Crowd.Line(node(client).port())) {
                for (int i = 0; i < 6250; i++) {
                    int fate = random.nextInt(1000);
                    if (fate < 10) {
                        line.send("/mix", "Do-Delay: 50");
                        Processes.sleep(fate);
                        line.close();
                    } else {
                        String order = fate < 13 ? "Do-Delay: 5000" : fate < 200 ? "Do-Status: 500" : "Do-Status: 200";
                        statuses.computeIfAbsent(line.get("/mix", order), status -> new LongAdder())
                                .increment();
                    }
                }
            }
        });
        assertThat(statuses).containsOnlyKeys(200, 429, 500, 504);
        await().until(() -> UPSTREAM.inFlight() == 0);
        List<Response> afterwards =
                Http.all(IntStream.range(0, 20).mapToObj(i -> node(i).getLater("/pool", "Do-Delay", "1000")));
        assertThat(Http.count(afterwards, 200)).isEqualTo(12);
    }

    @Test
    void aWaiterHearsOfASlotFreedOnTheOtherNode() {
        List<CompletableFuture<Response>> holders = List.of(
                A.http().getLater("/line/held", "Do-Delay", "1000"),
                A.http().getLater("/line/held", "Do-Delay", "1000"));
        await().until(() -> UPSTREAM.received("/line/held").size() == 2);
        assertThat(B.http().burst(10, "/line/waiting", "Do-Delay", "20"))
                .extracting(Response::status)
                .containsOnly(200);
        assertThat(UPSTREAM.received("/line/waiting").get(0).nanos()
                        - UPSTREAM.received("/line/held").get(0).nanos())
                .isGreaterThan(SECONDS.toNanos(1));
        assertThat(Http.all(holders.stream())).extracting(Response::status).containsOnly(200);
    }

    @Test
    void aKilledNodesSlotsReturnWithinOneLease() {
        GatewayProcess doomed = GatewayProcess.shipped(CONFIG).ready();
        IntStream.range(0, 4).forEach(i -> doomed.http().getLater("/lease/held", "Do-Delay", "60000"));
        await().until(() -> UPSTREAM.received("/lease/held").size() == 4);
        Processes.sleep(2500);
        assertThat(A.http().get("/lease").status()).isEqualTo(429);

        Processes.kill(doomed.process());
        Processes.sleep(2000);
        assertThat(Http.count(A.http().burst(6, "/lease", "Do-Delay", "500"), 200))
                .isEqualTo(4);
    }

    @Test
    void sixDownloadsShareTheRateFairlyAndArriveWhole() {
        // A node that is still loading classes would start its downloads late, and the other's would run ahead.
        Http.all(IntStream.range(0, 6)
                .mapToObj(i -> node(i / 5).download("/files", "User", "warm" + i, "Do-Size", "300000")));
        String expected = Payload.digest(3 * MEGABYTE);
        // The burst goes to whoever comes first, so it is spent beforehand: what is shared is the rate.
        A.http()
                .download("/files", "User", "alice", "Do-Size", "400000", "Do-Header", "Content-Length: 400000")
                .join();
        long start = System.nanoTime();
        // Five on one node and one on the other: fair to connections, not to nodes.
        List<Double> seconds = Http.all(IntStream.range(0, 6)
                .mapToObj(i -> node(i / 5)
                        .download("/files", "User", "alice", "Do-Size", "" + 3 * MEGABYTE)
                        .thenApply(digest -> {
                            assertThat(digest).isEqualTo(expected);
                            return (System.nanoTime() - start) / 1e9;
                        })));

        assertThat(Collections.max(seconds)).isBetween(6 * 0.95, 6 * 1.05);
        assertThat(Collections.min(seconds)).isGreaterThan(6 * 0.9);
    }

    @Test
    void aChunkedUploadIsPacedAndArrivesWhole() {
        long start = System.nanoTime();
        assertThat(A.http()
                        .send("POST", "/files/up", Payload.chunked(12 * MEGABYTE), "User", "bob")
                        .status())
                .isEqualTo(200);
        assertThat((System.nanoTime() - start) / 1e9).isBetween(4 * 0.95, 4 * 1.05);
        assertThat(UPSTREAM.received("/files/up").get(0).digest()).isEqualTo(Payload.digest(12 * MEGABYTE));
    }

    private static List<Long> gapsMillis(String path) {
        List<Upstream.Received> arrivals = UPSTREAM.received(path);
        return IntStream.range(1, arrivals.size())
                .mapToObj(i -> NANOSECONDS.toMillis(
                        arrivals.get(i).nanos() - arrivals.get(i - 1).nanos()))
                .toList();
    }
}
