package dev.sluice.filters.key;

import static java.util.Objects.requireNonNull;

import dev.sluice.filters.request.RequestContext;
import dev.sluice.filters.token.TokenVerifier;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.util.StringUtils;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Reads claims from a request's bearer token. A bad token is not refused here; it simply has no claims. */
final class TokenClaims {
    private static final String ATTRIBUTE = TokenClaims.class.getName();
    private static final String BEARER = "Bearer ";
    private static final KeyPart AUTHORIZATION = RequestParts.header(HttpHeaders.AUTHORIZATION);
    private final TokenVerifier verifier;
    private final KeyPart address;

    TokenClaims(TokenVerifier verifier, KeyPart address) {
        this.verifier = verifier;
        this.address = address;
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
        Map<String, Object> known = verifier.remembered(token);
        if (known != null) {
            exchange.getAttributes().put(ATTRIBUTE, known);
            return null;
        }
        return verifier.verify(token, requireNonNull(address.read(exchange)))
                .doOnNext(claims -> exchange.getAttributes().put(ATTRIBUTE, claims))
                .then()
                .publishOn(Schedulers.fromExecutor(RequestContext.of(exchange).loop()));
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
}
