package dev.sluice.filters.key;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Expiry;
import dev.sluice.filters.config.Settings;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.security.oauth2.jwt.Jwt;
import org.springframework.security.oauth2.jwt.JwtDecoder;
import org.springframework.util.StringUtils;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

/** Verifies bearer tokens. A bad token is not refused here; it simply has no claims. */
final class Tokens {
    private static final String ATTRIBUTE = Tokens.class.getName();
    private static final String BEARER = "Bearer ";
    private static final KeyPart AUTHORIZATION = RequestParts.header(HttpHeaders.AUTHORIZATION);
    /** How long a token outlives the withdrawal of its signing key, at most. */
    private static final Duration REMEMBERED = Duration.ofMinutes(5);

    private static final long MAX_REMEMBERED_CHARS = 8L << 20;

    private final JwtDecoder decoder;
    private final Scheduler verifier;
    private final Cache<String, Jwt> verified = Caffeine.newBuilder()
            .maximumWeight(MAX_REMEMBERED_CHARS)
            .<String, Jwt>weigher((token, jwt) -> token.length())
            .expireAfter(Expiry.<String, Jwt>creating((token, jwt) -> lifetime(jwt)))
            .executor(Runnable::run)
            .build();

    Tokens(Settings.Users settings) {
        this.decoder = TokenDecoders.create(settings);
        // Fetching a key set blocks.
        this.verifier = settings.jwkSetUri() == null ? Schedulers.immediate() : Schedulers.boundedElastic();
    }

    /** A claim by its whole name or, failing that, by a path such as {@code org.plan}. */
    KeyPart claim(String name) {
        List<String> path = List.of(name.split("\\."));
        return new KeyPart() {
            @Override
            public @Nullable Mono<Void> prepare(ServerWebExchange exchange) {
                return exchange.getAttribute(ATTRIBUTE) == null ? verify(exchange) : null;
            }

            @Override
            public @Nullable String read(ServerWebExchange exchange) {
                Map<String, Object> claims = exchange.getAttributeOrDefault(ATTRIBUTE, Map.of());
                Object value = claims.containsKey(name) ? claims.get(name) : nested(claims, path);
                return value == null ? null : RequestParts.nonEmpty(text(value));
            }
        };
    }

    private @Nullable Mono<Void> verify(ServerWebExchange exchange) {
        exchange.getAttributes().put(ATTRIBUTE, Map.of());
        String header = AUTHORIZATION.read(exchange);
        if (header == null || !header.regionMatches(true, 0, BEARER, 0, BEARER.length())) {
            return null;
        }
        String token = header.substring(BEARER.length()).strip();
        Jwt known = verified.getIfPresent(token);
        if (known != null) {
            exchange.getAttributes().put(ATTRIBUTE, known.getClaims());
            return null;
        }
        return Mono.fromCallable(() -> decoder.decode(token))
                .subscribeOn(verifier)
                .doOnNext(jwt -> {
                    verified.put(token, jwt);
                    exchange.getAttributes().put(ATTRIBUTE, jwt.getClaims());
                })
                .onErrorComplete()
                .then();
    }

    private static @Nullable Object nested(Map<String, Object> claims, List<String> path) {
        Object value = claims;
        for (String step : path) {
            value = value instanceof Map<?, ?> map ? map.get(step) : null;
        }
        return value;
    }

    private static String text(Object claim) {
        return claim instanceof Collection<?> list
                ? StringUtils.collectionToCommaDelimitedString(list)
                : claim.toString();
    }

    private static Duration lifetime(Jwt jwt) {
        Instant now = Instant.now();
        Instant expiry = jwt.getExpiresAt();
        if (expiry == null || expiry.isAfter(now.plus(REMEMBERED))) {
            return REMEMBERED;
        }
        return expiry.isAfter(now) ? Duration.between(now, expiry) : Duration.ZERO;
    }
}
