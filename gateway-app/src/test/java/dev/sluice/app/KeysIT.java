package dev.sluice.app;

import static dev.sluice.app.fixture.Config.rateLimit;
import static org.assertj.core.api.Assertions.assertThat;

import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.JWSHeader;
import com.nimbusds.jose.crypto.RSASSASigner;
import com.nimbusds.jose.jwk.JWKSet;
import com.nimbusds.jose.jwk.RSAKey;
import com.nimbusds.jose.jwk.gen.RSAKeyGenerator;
import com.nimbusds.jwt.JWTClaimsSet;
import com.nimbusds.jwt.PlainJWT;
import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http;
import dev.sluice.app.fixture.Jwts;
import dev.sluice.app.fixture.SocketServer;
import dev.sluice.app.fixture.Upstream;
import dev.sluice.redis.fixture.Processes;
import java.time.Duration;
import java.time.Instant;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.context.annotation.Bean;
import reactor.core.publisher.Mono;

/** Whose request is it? Every route here allows one request for each key. */
@Tag("patient")
class KeysIT {
    private static final RSAKey SIGNING_KEY =
            Processes.unchecked(() -> new RSAKeyGenerator(2048).keyID("one").generate());
    private static final AtomicInteger KEY_SET_FETCHES = new AtomicInteger();
    private static final AtomicInteger NEXT_ADDRESS = new AtomicInteger();

    @AutoClose
    private static final SocketServer KEY_SET = new SocketServer(socket -> {
        SocketServer.readHead(socket);
        KEY_SET_FETCHES.incrementAndGet();
        SocketServer.write(
                socket, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" + new JWKSet(SIGNING_KEY.toPublicJWK()));
    });

    @AutoClose
    private static final Upstream UPSTREAM = new Upstream("upstream");

    @AutoClose
    private static final GatewayProcess GATEWAY =
            GatewayProcess.watched(config()).ready();

    private static final Http HTTP = GATEWAY.http();

    static class Beans {
        @Bean
        KeyResolver tenant() {
            return exchange -> Mono.justOrEmpty(
                            exchange.getRequest().getHeaders().getFirst("Tenant"))
                    .delayElement(Duration.ofMillis(1));
        }
    }

    private static Config config() {
        Config config = new Config(UPSTREAM.url())
                .set("spring.main.sources", Beans.class.getName())
                .set(
                        "sluice",
                        "{trusted-proxies: [127.0.0.1, 10.0.0.0/8], headers: legacy, user: {header: X-User,"
                                + "jwt: {jwk-set-uri: '" + KEY_SET.url()
                                + "', issuer: 'https://id.example', audience: api}}}")
                .route("deny", rateLimit("rate: 1/h, key: 'header:Key', on-missing-key: deny"))
                .route("allow", rateLimit("rate: 1/h, key: 'header:Key', on-missing-key: allow"))
                .route(
                        "stock",
                        Config.filter(
                                "RequestRateLimiter",
                                "redis-rate-limiter: {replenishRate: 1, burstCapacity: 99, requestedTokens: 99}, key-resolver: '#{@tenant}'"))
                .rawRoute(
                        "id: var, uri: '${upstream}', predicates: ['Path=/var/{id}/**'], filters: ['RateLimit=1/h,path-var:id']");
        Map.of(
                        "ip",
                        "ip",
                        "user",
                        "user",
                        "claim",
                        "claim:org.id",
                        "host",
                        "host",
                        "method",
                        "method",
                        "path",
                        "path",
                        "query",
                        "query:k",
                        "cookie",
                        "cookie:k",
                        "pair",
                        "header:A+header:B",
                        "bean",
                        "bean:tenant")
                .forEach((route, key) -> config.route(route, "RateLimit=1/h," + key));
        return config;
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            GET /ip      | X-Forwarded-For: 198.51.100.1            | GET /ip       | X-Forwarded-For: 198.51.100.2                     | false
            GET /ip      | X-Forwarded-For: 198.51.100.3            | GET /ip       | X-Forwarded-For: 1.1.1.1, 198.51.100.3:99, 10.2.3.4 | true
            GET /ip      | X-Forwarded-For: 198.51.100.4            | GET /ip       | X-Forwarded-For: ::ffff:198.51.100.4              | true
            GET /ip      | X-Forwarded-For: 2001:db8:0:1::1         | GET /ip       | X-Forwarded-For: [2001:DB8:0:1:ffff::2]:443       | true
            GET /ip      | X-Forwarded-For: 2001:db8:0:2::1         | GET /ip       | X-Forwarded-For: 2001:db8:0:3::1                  | false
            GET /ip      | X-Forwarded-For: 5.5.5.5, junk, 10.9.9.9 | GET /ip       | X-Forwarded-For: 10.9.9.9                         | true
            GET /user    | X-User: ann                              | GET /user     | X-User: ann                                       | true
            GET /user    | X-User: 198.51.100.9                     | GET /user     | X-Forwarded-For: 198.51.100.9                     | false
            GET /user    | X-Forwarded-For: 198.51.100.10           | GET /user     | X-Forwarded-For: 198.51.100.10                    | true
            GET /host    | Host: a.example                          | GET /host     | Host: A.Example.:8080                             | true
            GET /host    | Host: b.example                          | GET /host     | Host: c.example                                   | false
            GET /method  | A: 1                                     | PUT /method   | A: 1                                              | false
            GET /path/a  | A: 1                                     | GET /path//%61;x/ | A: 1                                          | true
            GET /path/b  | A: 1                                     | GET /path/c   | A: 1                                              | false
            GET /query?k=a | A: 1                                   | GET /query?x=1&k=%61&k=a | A: 1                                   | true
            GET /query?k=AB | A: 1                                  | GET /query?k=ab | A: 1                                            | false
            GET /cookie  | Cookie: k=a                              | GET /cookie   | Cookie: other=1; k=a                              | true
            GET /cookie  | Cookie: k=b                              | GET /cookie   | Cookie: k=c                                       | false
            GET /var/7/x | A: 1                                     | GET /var/7/y  | A: 1                                              | true
            GET /var/8   | A: 1                                     | GET /var/9    | A: 1                                              | false
            GET /pair    | A: a:b&B: c                              | GET /pair     | A: a&B: b:c                                       | false
            GET /pair    | A: x&B: y                                | GET /pair     | b: y&a: x                                         | true
            GET /bean    | Tenant: t1                               | GET /bean     | Tenant: t2                                        | false
            GET /stock   | Tenant: t1                               | GET /stock    | Tenant: t1                                        | true
            GET /allow   | A: 1                                     | GET /allow    | A: 1                                              | false
            """)
    void twoRequestsShareAKeyOrNot(
            String first, String firstHeaders, String second, String secondHeaders, boolean same) {
        assertThat(HTTP.raw(first, firstHeaders.split("&"))).startsWith("HTTP/1.1 200");
        assertThat(HTTP.raw(second, secondHeaders.split("&"))).startsWith(same ? "HTTP/1.1 429" : "HTTP/1.1 200");
    }

    @Test
    void aKeySentWithTwoValuesIsRefused() {
        assertThat(List.of(
                        HTTP.raw("GET /deny", "Key: a", "Key: b"),
                        HTTP.raw("GET /query?k=1&k=2"),
                        HTTP.raw("GET /cookie", "Cookie: k=1; k=2")))
                .allSatisfy(response ->
                        assertThat(response).startsWith("HTTP/1.1 400").contains("different values"));
    }

    @Test
    void aRequiredKeyThatIsMissingIsNamed() {
        assertThat(HTTP.raw("GET /deny")).startsWith("HTTP/1.1 403").contains("header:key");
    }

    @Test
    void onlyTheChosenHeadersAreSent() {
        assertThat(HTTP.raw("GET /deny", "Key: fresh"))
                .contains("X-RateLimit-Limit: 1")
                .doesNotContain("RateLimit-Policy");
    }

    @Test
    void aVerifiedTokenNamesTheUserFromAnyAddress() {
        assertThat(twiceFromNewAddresses("/user", signed(valid("alice"), SIGNING_KEY)))
                .containsExactly(200, 429);
        assertThat(fromNewAddress("/claim", signed(valid("bob").claim("org", Map.of("id", 7)), SIGNING_KEY)))
                .isEqualTo(200);
        assertThat(fromNewAddress("/claim", signed(valid("carol").claim("org", Map.of("id", 7)), SIGNING_KEY)))
                .isEqualTo(429);
    }

    @Test
    void aBadTokenCannotSpendAUsersQuota() throws Exception {
        List<String[]> forgeries = List.of(
                signed(valid("victim"), new RSAKeyGenerator(2048).keyID("one").generate()),
                signed(valid("victim").issuer("https://other.example"), SIGNING_KEY),
                signed(valid("victim").audience("other"), SIGNING_KEY),
                signed(valid("victim").audience((String) null), SIGNING_KEY),
                signed(valid("victim").expirationTime(Date.from(Instant.now().minusSeconds(600))), SIGNING_KEY),
                Jwts.bearer(valid("victim"), SIGNING_KEY.getModulus().toString()),
                new String[] {
                    "Authorization", "Bearer " + new PlainJWT(valid("victim").build()).serialize()
                },
                new String[] {"Authorization", "Bearer nonsense"});
        assertThat(forgeries)
                .allSatisfy(token ->
                        assertThat(twiceFromNewAddresses("/user", token)).containsOnly(200));
        assertThat(fromNewAddress("/user", signed(valid("victim"), SIGNING_KEY)))
                .isEqualTo(200);
    }

    @Test
    void unknownKeyIdsDoNotFloodTheIssuer() {
        int before = KEY_SET_FETCHES.get();
        IntStream.range(0, 30)
                .forEach(i -> fromNewAddress(
                        "/user",
                        signed(
                                valid("x"),
                                new RSAKey.Builder(SIGNING_KEY)
                                        .keyID("unknown" + i)
                                        .build())));
        assertThat(KEY_SET_FETCHES.get() - before).isLessThanOrEqualTo(4);
    }

    private static JWTClaimsSet.Builder valid(String subject) {
        return Jwts.claims(subject).issuer("https://id.example").audience("api");
    }

    private static String[] signed(JWTClaimsSet.Builder claims, RSAKey key) {
        return Jwts.bearer(
                claims,
                new JWSHeader.Builder(JWSAlgorithm.RS256).keyID(key.getKeyID()),
                Processes.unchecked(() -> new RSASSASigner(key)));
    }

    private static List<Integer> twiceFromNewAddresses(String path, String[] token) {
        return List.of(fromNewAddress(path, token), fromNewAddress(path, token));
    }

    private static int fromNewAddress(String path, String[] token) {
        return HTTP.get(path, token[0], token[1], "X-Forwarded-For", "192.0.2." + NEXT_ADDRESS.incrementAndGet())
                .status();
    }
}
