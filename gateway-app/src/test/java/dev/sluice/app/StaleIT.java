package dev.sluice.app;

import static dev.sluice.app.fixture.Config.breaker;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http;
import dev.sluice.app.fixture.Http.Response;
import dev.sluice.app.fixture.Upstream;
import dev.sluice.redis.fixture.Processes;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StaleIT {
    private static final String NEVER_OPENS = "sliding-window-size: 9999, minimum-number-of-calls: 9999, ";

    @AutoClose
    private static final Upstream UPSTREAM = new Upstream("fresh");

    @AutoClose
    private static final GatewayProcess GATEWAY = GatewayProcess.watched(new Config(UPSTREAM.url())
                    .rawRoute("id: writes, uri: '${upstream}', predicates: [Method=PUT]")
                    .route(
                            "data",
                            "RateLimit=9999/s,header:Key",
                            breaker(NEVER_OPENS + "fallback: {stale: 10m, status: 404}"))
                    .route("brief", breaker(NEVER_OPENS + "fallback: {stale: 1s}"))
                    .route("limited", Config.rateLimit("rate: 1/h, on-limit: {stale: 1min}"))
                    .route("cached", "LocalResponseCache=1m,1MB"))
            .ready();

    private static final Http HTTP = GATEWAY.http();

    @AfterEach
    void heal() {
        UPSTREAM.force(0);
    }

    private static Response whileFailing(String target, String... headers) {
        UPSTREAM.force(500);
        Response response = HTTP.get(target, headers);
        UPSTREAM.force(0);
        return response;
    }

    @Test
    void theLastGoodResponseStandsInWithItsAge() {
        HTTP.get("/data/a?x=1", "Do-Body", "old");
        HTTP.get("/data/a?x=1", "Do-Body", "newer", "Do-Header", "Age: 7", "Do-Header", "ETag: \"v2\"");
        Response stale = whileFailing("/data/a?x=1");
        assertThat(List.of(stale.status(), stale.body(), stale.header("ETag"))).containsExactly(200, "newer", "\"v2\"");
        assertThat(stale.header("Age")).isIn("7", "8");
        assertThat(whileFailing("/data/a?x=2").status()).isEqualTo(404);
    }

    @Test
    void aLimitCanAnswerWithItToo() {
        HTTP.get("/limited/a");
        assertThat(HTTP.get("/limited/a").header("Age")).isNotNull();
        assertThat(HTTP.get("/limited/b").status()).isEqualTo(429);
        assertThat(UPSTREAM.received("/limited")).hasSize(1);
    }

    @Test
    void anOlderOneIsNotUsedAndServingItDoesNotRenewIt() {
        HTTP.get("/brief");
        Processes.sleep(500);
        assertThat(whileFailing("/brief").status()).isEqualTo(200);
        Processes.sleep(600);
        assertThat(whileFailing("/brief").status()).isEqualTo(500);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            Authorization | secret | X: y                              | Authorization | secret | 404
            Cookie        | a=b    | X: y                              | Other         | x      | 404
            Other         | x      | X: y                              | Cookie        | a=b    | 404
            Authorization | secret | Cache-Control: max-age=5, Public  | Cookie        | a=b    | 200
            Other         | x      | Set-Cookie: a=b                   | Other         | x      | 404
            Other         | x      | Vary: *                           | Other         | x      | 404
            Other         | x      | Cache-Control: private="x"        | Other         | x      | 404
            Other         | x      | Cache-Control: no-store           | Other         | x      | 404
            Other         | x      | Cache-Control: no-cache           | Other         | x      | 404
            Other         | x      | Cache-Control: must-revalidate    | Other         | x      | 404
            Other         | x      | Cache-Control: proxy-revalidate   | Other         | x      | 404
            Other         | x      | Cache-Control: public, s-maxage=9 | Other         | x      | 404
            Language      | de     | Vary: Language                    | Language      | fr     | 404
            Language      | de     | Vary: Language                    | Language      | de     | 200
            Key           | ann    | X: y                              | Key           | bob    | 404
            Key           | ann    | X: y                              | Key           | ann    | 200
            Do-Size       | 1048576 | X: y                             | Other         | x      | 200
            Do-Size       | 1048577 | X: y                             | Other         | x      | 404
            """)
    void oneCallersResponseReachesAnotherOnlyWhereThatIsSafe(
            String name, String value, String responseHeader, String laterName, String laterValue, int status) {
        String path = "/data/" + UUID.randomUUID();
        HTTP.get(path, name, value, "Do-Header", responseHeader);
        assertThat(whileFailing(path, laterName, laterValue).status()).isEqualTo(status);
    }

    @Test
    void aSuccessfulWriteOnAnyRouteDropsIt() {
        HTTP.get("/data/written");
        HTTP.send("PUT", "/data/written", "x", "Do-Status", "409");
        assertThat(whileFailing("/data/written").status()).isEqualTo(200);
        HTTP.send("PUT", "/data/written", "x");
        assertThat(whileFailing("/data/written").status()).isEqualTo(404);
    }

    @Test
    void theStockResponseCacheWorks() {
        assertThat(IntStream.range(0, 3).mapToObj(i -> HTTP.get("/cached").body()))
                .containsOnly("fresh");
        assertThat(UPSTREAM.received("/cached")).hasSize(1);
    }
}
