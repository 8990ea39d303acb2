package dev.sluice.filters.key;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.jwk.source.ImmutableSecret;
import com.nimbusds.jose.jwk.source.JWKSource;
import com.nimbusds.jose.jwk.source.JWKSourceBuilder;
import com.nimbusds.jose.proc.JWSVerificationKeySelector;
import com.nimbusds.jose.proc.SecurityContext;
import com.nimbusds.jose.util.DefaultResourceRetriever;
import com.nimbusds.jose.util.ResourceRetriever;
import com.nimbusds.jwt.proc.DefaultJWTProcessor;
import dev.sluice.filters.config.Settings;
import java.io.IOException;
import java.net.MalformedURLException;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.security.oauth2.core.DelegatingOAuth2TokenValidator;
import org.springframework.security.oauth2.core.OAuth2TokenValidator;
import org.springframework.security.oauth2.jwt.Jwt;
import org.springframework.security.oauth2.jwt.JwtClaimNames;
import org.springframework.security.oauth2.jwt.JwtClaimValidator;
import org.springframework.security.oauth2.jwt.JwtDecoder;
import org.springframework.security.oauth2.jwt.JwtIssuerValidator;
import org.springframework.security.oauth2.jwt.JwtTimestampValidator;
import org.springframework.security.oauth2.jwt.NimbusJwtDecoder;
import org.springframework.util.CollectionUtils;

/** Builds the verifier for a shared secret or a published key set. */
final class TokenDecoders {
    private static final Logger LOG = LoggerFactory.getLogger(TokenDecoders.class);
    private static final int FETCH_TIMEOUT_MILLIS = 3000;
    private static final int MAX_KEY_SET_BYTES = 1 << 20;
    /** Tokens with unknown key ids cause no more than two fetches in this time. */
    private static final long MIN_FETCH_INTERVAL_MILLIS = 5000;

    private TokenDecoders() {}

    static JwtDecoder create(Settings.Users settings) {
        DefaultJWTProcessor<SecurityContext> processor = new DefaultJWTProcessor<>();
        URI keySet = settings.jwkSetUri();
        processor.setJWSKeySelector(
                keySet == null
                        ? new JWSVerificationKeySelector<>(
                                JWSAlgorithm.Family.HMAC_SHA,
                                new ImmutableSecret<>(
                                        requireNonNull(settings.secret()).getBytes(UTF_8)))
                        : new JWSVerificationKeySelector<>(JWSAlgorithm.Family.SIGNATURE, publishedKeys(keySet)));
        // Issuers disagree on "typ", and Spring's validators below check the claims.
        processor.setJWSTypeVerifier((type, context) -> {});
        processor.setJWTClaimsSetVerifier((claims, context) -> {});

        List<OAuth2TokenValidator<Jwt>> validators = new ArrayList<>(List.of(new JwtTimestampValidator()));
        if (settings.issuer() != null) {
            validators.add(new JwtIssuerValidator(settings.issuer()));
        }
        if (!settings.audiences().isEmpty()) {
            validators.add(new JwtClaimValidator<List<String>>(
                    JwtClaimNames.AUD, named -> CollectionUtils.containsAny(named, settings.audiences())));
        }
        NimbusJwtDecoder decoder = new NimbusJwtDecoder(processor);
        decoder.setJwtValidator(new DelegatingOAuth2TokenValidator<>(validators));
        return decoder;
    }

    private static JWKSource<SecurityContext> publishedKeys(URI keySet) {
        ResourceRetriever fetcher =
                new DefaultResourceRetriever(FETCH_TIMEOUT_MILLIS, FETCH_TIMEOUT_MILLIS, MAX_KEY_SET_BYTES);
        ResourceRetriever logging = url -> {
            try {
                return fetcher.retrieveResource(url);
            } catch (IOException e) {
                LOG.warn(
                        "Cannot fetch the key set from {} ({}); tokens under unknown keys count as missing",
                        url,
                        e.toString());
                throw e;
            }
        };
        try {
            return JWKSourceBuilder.create(keySet.toURL(), logging)
                    .rateLimited(MIN_FETCH_INTERVAL_MILLIS)
                    .outageTolerant(true)
                    .build();
        } catch (MalformedURLException e) {
            throw new IllegalArgumentException(e);
        }
    }
}
