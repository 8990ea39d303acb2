package dev.sluice.app;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.JWSHeader;
import com.nimbusds.jose.crypto.ECDSASigner;
import com.nimbusds.jose.jwk.Curve;
import com.nimbusds.jose.jwk.ECKey;
import com.nimbusds.jose.jwk.JWK;
import com.nimbusds.jose.jwk.JWKSet;
import com.nimbusds.jose.jwk.OctetKeyPair;
import com.nimbusds.jose.jwk.gen.ECKeyGenerator;
import com.nimbusds.jose.util.Base64URL;
import com.nimbusds.jwt.JWTClaimsSet;
import dev.sluice.app.fixture.Jwts;
import dev.sluice.app.fixture.SocketServer;
import dev.sluice.engine.token.ClaimRules;
import dev.sluice.engine.token.KeySet;
import dev.sluice.engine.token.TokenFailure;
import dev.sluice.engine.token.TokenVerifier;
import dev.sluice.filters.key.KeySetClient;
import dev.sluice.redis.fixture.Processes;
import java.net.URI;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.Signature;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Tokens against an issuer whose answers each test sets. A path without one gets a byte now and then, for ever. */
class TokenVerifierTest {
    private static final ECKey KEY = newKey("one");

    private final Map<String, String> answers = new ConcurrentHashMap<>(Map.of("/keys", published(KEY)));

    @AutoClose
    private final SocketServer issuer = new SocketServer(socket -> {
        String answer = answers.get(SocketServer.readHead(socket).split(" ")[1]);
        SocketServer.write(socket, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" + (answer == null ? "" : answer));
        while (answer == null) {
            SocketServer.write(socket, " ");
            Processes.sleep(200);
        }
    });

    @AutoClose
    private TokenVerifier verifier;

    private KeySet start(String path) {
        KeySet keys = KeySetClient.keySetAt(URI.create(issuer.url() + path));
        verifier = new TokenVerifier(new ClaimRules("https://id.example", List.of("api")), null, keys);
        keys.fetch();
        return keys;
    }

    static Stream<Arguments> badTokens() {
        return Stream.of(
                Arguments.of(TokenFailure.MALFORMED, "nonsense"),
                Arguments.of(TokenFailure.ALGORITHM, text(Jwts.bearer(valid(), Jwts.SECRET))),
                Arguments.of(TokenFailure.NO_EXPIRY, signed(valid().expirationTime(null), KEY)),
                Arguments.of(TokenFailure.EXPIRED, signed(valid().expirationTime(inSeconds(-600)), KEY)),
                Arguments.of(TokenFailure.NOT_YET_VALID, signed(valid().notBeforeTime(inSeconds(600)), KEY)),
                Arguments.of(TokenFailure.ISSUER, signed(valid().issuer("https://other.example"), KEY)),
                Arguments.of(TokenFailure.AUDIENCE, signed(valid().audience("other"), KEY)),
                Arguments.of(TokenFailure.UNKNOWN_KEY, signed(valid(), newKey("two"))),
                Arguments.of(TokenFailure.SIGNATURE, signed(valid(), newKey("one"))));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("badTokens")
    void aBadTokenIsCountedByItsCause(TokenFailure cause, String token) {
        start("/keys");

        assertThat(claims(token)).isNull();
        assertThat(Stream.of(TokenFailure.values()).filter(each -> verifier.failures(each) > 0))
                .containsExactly(cause);
    }

    @ParameterizedTest
    @CsvSource({"Ed25519, EdDSA", "Ed448, EdDSA", "Ed25519, Ed25519"})
    void edwardsKeysWork(String curve, String algorithm) throws Exception {
        KeyPair pair = KeyPairGenerator.getInstance(curve).generateKeyPair();
        byte[] x509 = pair.getPublic().getEncoded();
        Base64URL x = Base64URL.encode(Arrays.copyOfRange(x509, 12, x509.length));
        answers.put("/keys", published(new OctetKeyPair.Builder(Curve.parse(curve), x).build()));
        start("/keys");
        String head = Base64URL.encode("{\"alg\":\"" + algorithm + "\"}") + ".";
        String content = head + valid().build().toPayload().toBase64URL();
        Signature signer = Signature.getInstance(curve);
        signer.initSign(pair.getPrivate());
        signer.update(content.getBytes(US_ASCII));
        String signature = "." + Base64URL.encode(signer.sign());

        assertThat(claims(content + signature)).containsEntry("sub", "ann");
        assertThat(claims(head + valid().subject("bob").build().toPayload().toBase64URL() + signature))
                .isNull();
    }

    @Test
    void aKeyThatCannotBeReadIsSkipped() {
        answers.put(
                "/keys",
                published(KEY).replaceFirst("\\[", "[{\"kty\":\"EC\",\"crv\":\"BP-256\",\"x\":\"AA\",\"y\":\"AA\"},"));
        start("/keys");
        assertThat(claims(signed(valid(), KEY))).containsEntry("sub", "ann");
    }

    @Test
    void aDiscoveryDocumentLeadsToTheKeys() {
        answers.put("/discovery", "{\"jwks_uri\": \"" + issuer.url() + "/keys\"}");
        start("/discovery");

        assertThat(claims(signed(valid(), KEY))).containsEntry("sub", "ann");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {"<html> | not a JSON object", "{} | not a key set", "{\"keys\": []} | no public signing key"})
    void whatIsNoKeySetIsNamed(String answer, String cause) {
        answers.put("/keys", answer);
        KeySet keys = start("/keys");

        assertThat(claims(signed(valid(), KEY))).isNull();
        assertThat(keys.failure().orElseThrow()).contains(cause);
        assertThat(verifier.failures(TokenFailure.KEY_SET)).isOne();
    }

    @Test
    void aNewKeyIsFetchedForTheFirstTokenUnderIt() {
        KeySet keys = start("/keys");
        awaitKeys(keys);
        ECKey next = newKey("two");
        answers.put("/keys", published(next));

        assertThat(claims(signed(valid(), next))).containsEntry("sub", "ann");
        assertThat(claims(signed(valid(), KEY))).as("its key is withdrawn").isNull();
    }

    @Test
    void anIssuerThatHangsHoldsUpOnlyABoundedNumberOfTokensUnderUnknownKeys() {
        KeySet keys = start("/keys");
        awaitKeys(keys);
        answers.clear();
        String good = signed(valid(), KEY);

        List<CompletableFuture<Map<String, Object>>> flood = flood(signed(valid(), newKey("two")), 1500);

        assertThat(verifier.failures(TokenFailure.OVERLOAD)).isEqualTo(1500 - 1024);
        assertThat(claims(good)).containsEntry("sub", "ann");
        await().atMost(Duration.ofSeconds(30)).until(() -> flood.stream().allMatch(CompletableFuture::isDone));
        assertThat(keys.failure().orElseThrow()).contains("no answer within");
        assertThat(claims(good)).containsEntry("sub", "ann");
    }

    @Test
    void aFloodOfForgedTokensDoesNotKeepAnotherClientWaiting() {
        awaitKeys(start("/keys"));
        String good = signed(valid(), KEY);

        List<CompletableFuture<Map<String, Object>>> flood = flood(signed(valid(), newKey("one")), 20_000);
        long stillWaiting = verifier.verify(good, "honest")
                .map(claims -> flood.stream().filter(each -> !each.isDone()).count())
                .block();

        assertThat(stillWaiting).isBetween(1L, 1100L);
        flood.forEach(each -> each.cancel(false));
    }

    private List<CompletableFuture<Map<String, Object>>> flood(String token, int times) {
        return IntStream.range(0, times)
                .mapToObj(i -> verifier.verify(token, "flooder").toFuture())
                .toList();
    }

    private static void awaitKeys(KeySet keys) {
        await().atMost(Duration.ofSeconds(30)).until(() -> keys.size() > 0);
    }

    private Map<String, Object> claims(String token) {
        return verifier.verify(token, "honest").block(Duration.ofSeconds(30));
    }

    private static ECKey newKey(String id) {
        return Processes.unchecked(
                () -> new ECKeyGenerator(Curve.P_256).keyID(id).generate());
    }

    private static String published(JWK key) {
        return new JWKSet(key).toString();
    }

    private static JWTClaimsSet.Builder valid() {
        return Jwts.claims("ann").issuer("https://id.example").audience("api");
    }

    private static Date inSeconds(int seconds) {
        return Date.from(Instant.now().plusSeconds(seconds));
    }

    private static String signed(JWTClaimsSet.Builder claims, ECKey key) {
        return text(Jwts.bearer(
                claims,
                new JWSHeader.Builder(JWSAlgorithm.ES256).keyID(key.getKeyID()),
                Processes.unchecked(() -> new ECDSASigner(key))));
    }

    private static String text(String[] header) {
        return header[1].substring("Bearer ".length());
    }
}
