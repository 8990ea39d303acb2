package dev.sluice.engine.token;

import com.nimbusds.jwt.JWTClaimsSet;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a token must say to be believed.
 *
 * @param issuer null for any
 * @param audiences empty for any
 */
public record ClaimRules(@Nullable String issuer, List<String> audiences) {
    private static final Duration CLOCK_SKEW = Duration.ofSeconds(60);

    /** Null if the claims are good. */
    @Nullable
    TokenFailure check(JWTClaimsSet claims, Instant now) {
        if (claims.getExpirationTime() == null) {
            return TokenFailure.NO_EXPIRY;
        }
        if (claims.getExpirationTime().toInstant().isBefore(now.minus(CLOCK_SKEW))) {
            return TokenFailure.EXPIRED;
        }
        if (claims.getNotBeforeTime() != null
                && claims.getNotBeforeTime().toInstant().isAfter(now.plus(CLOCK_SKEW))) {
            return TokenFailure.NOT_YET_VALID;
        }
        if (issuer != null && !issuer.equals(claims.getIssuer())) {
            return TokenFailure.ISSUER;
        }
        return audiences.isEmpty() || claims.getAudience().stream().anyMatch(this::isOurs)
                ? null
                : TokenFailure.AUDIENCE;
    }

    /** A list in JSON may hold null. */
    private boolean isOurs(@Nullable String audience) {
        return audience != null && audiences.contains(audience);
    }
}
