package dev.sluice.app;

import static dev.sluice.app.fixture.Config.rateLimit;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http;
import dev.sluice.app.fixture.Upstream;
import io.netty.handler.codec.http.HttpHeaders;
import java.time.Duration;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A gateway behind a trusted proxy, with the global cache on, and a key set address that serves no key set. */
@Tag("patient")
class TrustedProxyIT {
    @AutoClose
    private static final Upstream UPSTREAM = new Upstream("upstream");

    @AutoClose
    private static final GatewayProcess GATEWAY = GatewayProcess.watched(new Config(UPSTREAM.url())
                    .set(
                            "sluice",
                            "{trusted-proxies: [127.0.0.1, 10.0.0.0/8], trusted-headers: [X-Country], user.header: X-User}")
                    .set("sluice.user.jwt", "{jwk-set-uri: '${upstream}/keys', issuer: any, audience: any}")
                    .stock("filter.local-response-cache.enabled", true)
                    .stock("default-filters", "['AddRequestHeader=X-Any,1', 'RemoveRequestHeader=X-No', RateLimit=3/h]")
                    .route(
                            "plans",
                            rateLimit("rate: 9/s, key: user, plan: 'header:X-Plan', plans: [{match: pro, rate: 99/s}]"))
                    .route("global", rateLimit("rate: 2/h, key: 'header:Key', on-missing-key: deny"))
                    .route("own", "LocalResponseCache=1m")
                    .rawRoute("id: cors, uri: '${upstream}', predicates: [Path=/cors],"
                            + "metadata.cors: {allowed-origins: 'https://partner.example', allowed-methods: GET}")
                    .rawRoute(inside("remote", "'RemoteAddr=198.51.100.0/24,2001:db8::1'"))
                    .rawRoute(inside("forwarded", "XForwardedRemoteAddr=198.51.100.0/24"))
                    .rawRoute(inside("local", "RemoteAddr=127.0.0.0/8")))
            .ready();

    private static final Http HTTP = GATEWAY.http();

    private static String inside(String id, String predicate) {
        return "id: %s, uri: 'no://op', predicates: [Path=/%s, %s], filters: [Respond=200]"
                .formatted(id, id, predicate);
    }

    @Test
    void onlyWhatTheProxyIsKnownToSetIsBelieved() {
        HTTP.raw(
                "GET /plans/believed",
                "Host: shop.example",
                "X-Forwarded-For: 198.51.100.1",
                "X-Forwarded-Proto: https",
                "X-Forwarded-Port: 443",
                "X-User: ann",
                "X-Plan: pro",
                "X-Country: NZ",
                "Connection: X-Forwarded-For, X-Forwarded-Proto, X-User, X-Plan, X-Country",
                "X-Forwarded-Host: forged",
                "X-Forwarded-Prefix: /forged",
                "X-Forwarded-Uri: /forged",
                "Forwarded: for=forged",
                "X-Real-IP: forged",
                "X_User: forged",
                "X_Forwarded_For: forged");

        HttpHeaders received = UPSTREAM.received("/plans/believed").get(0).headers();
        assertThat(received.toString()).doesNotContain("forged");
        assertThat(Stream.of("Forwarded-For", "Forwarded-Proto", "Forwarded-Host", "User", "Plan", "Country")
                        .map(name -> received.get("X-" + name)))
                .containsExactly("198.51.100.1, 127.0.0.1", "https", "shop.example", "ann", "pro", "NZ");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            /remote    | 198.51.100.7               | 200
            /remote    | 198.51.100.7, 203.0.113.9  | 404
            /remote    | 2001:db8::1                | 200
            /remote    | 2001:db8::2                | 404
            /forwarded | 198.51.100.7, 10.1.1.1     | 200
            /forwarded | 198.51.100.7, 203.0.113.9  | 404
            /local     | 203.0.113.9                | 404
            """)
    void predicatesSeeTheClientsAddress(String path, String forwardedFor, int status) {
        assertThat(HTTP.get(path, "X-Forwarded-For", forwardedFor).status()).isEqualTo(status);
    }

    @ParameterizedTest
    @CsvSource({
        "https://shop.example, https, 443, 200",
        "https://shop.example:8443, https, 8443, 200",
        "http://shop.example, https, 443, 403"
    })
    void corsKnowsTheOriginThatTheClientUsed(String origin, String proto, int port, int status) {
        assertThat(HTTP.raw(
                        "GET /cors",
                        "Host: shop.example",
                        "Origin: " + origin,
                        "X-Forwarded-Proto: " + proto,
                        "X-Forwarded-Port: " + port))
                .startsWith("HTTP/1.1 " + status);
    }

    @Test
    void noCacheAnswersBeforeALimitThatIsWrittenElsewhere() {
        assertThat(HTTP.statuses(3, "/global", "Key", "a")).containsExactly(200, 200, 429);
        assertThat(UPSTREAM.received("/global")).hasSize(1);

        assertThat(HTTP.statuses(4, "/own")).containsExactly(200, 200, 200, 429);
        assertThat(UPSTREAM.received("/own")).hasSize(1);
    }

    @Test
    void aKeySetThatCannotBeUsedAndTheTokensThatFailAreShown() {
        await().atMost(Duration.ofSeconds(30))
                .untilAsserted(
                        () -> assertThat(GATEWAY.admin().get("/actuator/health").body())
                                .contains("keySet", "not a JSON object"));
        assertThat(GATEWAY.log()).contains("jwk-set-uri cannot be used");

        HTTP.get("/plans", "Authorization", "Bearer nonsense");

        assertThat(GATEWAY.admin().get("/actuator/prometheus").body())
                .contains("sluice_tokens_failed_total{cause=\"malformed\"} 1");
    }
}
