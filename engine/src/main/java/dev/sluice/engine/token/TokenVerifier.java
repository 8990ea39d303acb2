package dev.sluice.engine.token;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Expiry;
import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.jwk.JWK;
import com.nimbusds.jose.jwk.OctetSequenceKey;
import com.nimbusds.jwt.JWTClaimsSet;
import com.nimbusds.jwt.JWTParser;
import com.nimbusds.jwt.SignedJWT;
import dev.sluice.engine.request.Rejection;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.text.ParseException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** Verifies tokens, remembers the good ones and counts the others by cause. The cheap checks come first. */
public final class TokenVerifier implements AutoCloseable {
    /** How long a token outlives the withdrawal of its signing key from this node's key set, at most. */
    private static final Duration REMEMBERED = Duration.ofMinutes(5);

    private static final long MAX_REMEMBERED_CHARS = 8L << 20;
    private static final int MAX_AWAITING_KEYS = 1024;

    private record Verified(Map<String, Object> claims, Instant expiry) {}

    private final ClaimRules rules;
    private final @Nullable JWK secret;
    private final @Nullable KeySet keySet;
    private final SignatureWorkers workers = new SignatureWorkers();
    private final Semaphore awaitingKeys = new Semaphore(MAX_AWAITING_KEYS);
    private final Map<TokenFailure, LongAdder> failures = new ConcurrentHashMap<>();
    private final Cache<String, Verified> verified = Caffeine.newBuilder()
            .maximumWeight(MAX_REMEMBERED_CHARS)
            .<String, Verified>weigher((token, known) -> token.length())
            .expireAfter(Expiry.<String, Verified>creating((token, known) -> lifetime(known.expiry())))
            .executor(Runnable::run)
            .build();

    /** Give either the secret that tokens are signed with, or the issuer's keys. */
    public TokenVerifier(ClaimRules rules, @Nullable String secret, @Nullable KeySet keySet) {
        this.rules = rules;
        this.secret = secret == null ? null : new OctetSequenceKey.Builder(secret.getBytes(UTF_8)).build();
        this.keySet = keySet;
    }

    /** The claims of a token that was verified a short while ago, else null. */
    public @Nullable Map<String, Object> remembered(String token) {
        Verified known = verified.getIfPresent(token);
        return known == null ? null : known.claims();
    }

    /**
     * The token's claims, on any thread; empty if it is not believed. Fails with a 503 {@link Rejection} if there is
     * no room to verify it, since its sender may be a real user.
     *
     * @param client who sent it; clients take turns
     */
    public Mono<Map<String, Object>> verify(String text, String client) {
        SignedJWT token;
        JWTClaimsSet claims;
        try {
            if (!(JWTParser.parse(text) instanceof SignedJWT signed) || !canCheck(signed)) {
                return fail(TokenFailure.ALGORITHM);
            }
            token = signed;
            claims = signed.getJWTClaimsSet();
        } catch (ParseException | RuntimeException e) {
            return fail(TokenFailure.MALFORMED);
        }
        TokenFailure broken = rules.check(claims, Instant.now());
        if (broken != null) {
            return fail(broken);
        }
        Mono<Boolean> signature = keySet == null
                ? Mono.just(SignatureCheck.isValid(token, requireNonNull(secret)))
                : checkAgainst(keySet, token, client);
        return signature.flatMap(valid -> valid ? Mono.just(remember(text, claims)) : fail(TokenFailure.SIGNATURE));
    }

    public long failures(TokenFailure cause) {
        return counter(cause).sum();
    }

    /** Empty where tokens are signed with a secret. */
    public Optional<KeySet> keySet() {
        return Optional.ofNullable(keySet);
    }

    @Override
    public void close() {
        keySet().ifPresent(KeySet::close);
        workers.close();
    }

    private boolean canCheck(SignedJWT token) {
        return (keySet == null ? JWSAlgorithm.Family.HMAC_SHA : JWSAlgorithm.Family.SIGNATURE)
                .contains(token.getHeader().getAlgorithm());
    }

    private Mono<Boolean> checkAgainst(KeySet published, SignedJWT token, String client) {
        List<JWK> known = published.matching(token.getHeader());
        if (!known.isEmpty()) {
            return check(token, known, client);
        }
        Mono<Void> fetched = Mono.defer(() -> awaitingKeys.tryAcquire()
                ? published.lookForNewKeys().doFinally(signal -> awaitingKeys.release())
                : overloaded());
        return fetched.then(Mono.defer(() -> {
            List<JWK> fresh = published.matching(token.getHeader());
            return fresh.isEmpty()
                    ? fail(published.failure().isPresent() ? TokenFailure.KEY_SET : TokenFailure.UNKNOWN_KEY)
                    : check(token, fresh, client);
        }));
    }

    private Mono<Boolean> check(SignedJWT token, List<JWK> keys, String client) {
        return workers.submit(client, () -> keys.stream().anyMatch(key -> SignatureCheck.isValid(token, key)))
                .switchIfEmpty(Mono.defer(this::overloaded));
    }

    private Map<String, Object> remember(String token, JWTClaimsSet claims) {
        Verified known =
                new Verified(claims.toJSONObject(), claims.getExpirationTime().toInstant());
        verified.put(token, known);
        return known.claims();
    }

    private LongAdder counter(TokenFailure cause) {
        return failures.computeIfAbsent(cause, first -> new LongAdder());
    }

    private <T> Mono<T> fail(TokenFailure cause) {
        counter(cause).increment();
        return Mono.empty();
    }

    private <T> Mono<T> overloaded() {
        return fail(TokenFailure.OVERLOAD)
                .then(Mono.error(new Rejection(
                        HttpResponseStatus.SERVICE_UNAVAILABLE, "Too many tokens are waiting to be verified.")));
    }

    private static Duration lifetime(Instant expiry) {
        Duration left = Duration.between(Instant.now(), expiry);
        return left.isNegative() ? Duration.ZERO : left.compareTo(REMEMBERED) < 0 ? left : REMEMBERED;
    }
}
