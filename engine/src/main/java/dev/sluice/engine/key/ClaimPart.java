package dev.sluice.engine.key;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.engine.request.RequestView;
import dev.sluice.engine.request.ResolvedValues;
import dev.sluice.engine.token.TokenVerifier;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** A claim of a request's bearer token. A bad token is not refused here; it simply has no claims. */
public final class ClaimPart implements KeyPart {
    private static final String BEARER = "Bearer ";
    private static final KeyPart AUTHORIZATION = RequestParts.header("Authorization");

    private final TokenVerifier verifier;
    private final String name;
    private final List<String> path;

    /** The claim is found by its whole name or, failing that, by a path such as {@code org.plan}. */
    public ClaimPart(TokenVerifier verifier, String name) {
        this.verifier = verifier;
        this.name = name;
        this.path = List.of(name.split("\\."));
    }

    @Override
    public @Nullable Mono<Void> prepare(RequestView request) {
        ResolvedValues resolved = request.resolved();
        if (resolved.claims() != null) {
            return null;
        }
        resolved.setClaims(Map.of());
        String header = AUTHORIZATION.read(request);
        if (header == null || !header.regionMatches(true, 0, BEARER, 0, BEARER.length())) {
            return null;
        }
        String token = header.substring(BEARER.length()).strip();
        Map<String, Object> known = verifier.remembered(token);
        if (known != null) {
            resolved.setClaims(known);
            return null;
        }
        return verifier.verify(token, request.client().key())
                .doOnNext(resolved::setClaims)
                .then();
    }

    @Override
    public @Nullable String read(RequestView request) {
        Map<String, Object> claims = requireNonNullElse(request.resolved().claims(), Map.of());
        Object value = claims.containsKey(name) ? claims.get(name) : nested(claims);
        String text = value instanceof Collection<?> list ? StringUtils.join(list, ',') : Objects.toString(value, "");
        return RequestParts.nonEmpty(text);
    }

    private @Nullable Object nested(Map<String, Object> claims) {
        Object value = claims;
        for (String step : path) {
            value = value instanceof Map<?, ?> map ? map.get(step) : null;
        }
        return value;
    }
}
