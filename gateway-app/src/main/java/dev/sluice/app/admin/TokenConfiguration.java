package dev.sluice.app.admin;

import dev.sluice.engine.token.TokenFailure;
import dev.sluice.engine.token.TokenVerifier;
import dev.sluice.filters.config.ValueParsers;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Shows why tokens fail, in metrics and health. */
@Configuration(proxyBeanMethods = false)
public class TokenConfiguration {
    @Bean
    MeterBinder tokenMeters(Optional<TokenVerifier> verifier) {
        return registry -> verifier.ifPresent(tokens -> {
            for (TokenFailure cause : TokenFailure.values()) {
                FunctionCounter.builder("sluice.tokens.failed", tokens, counted -> counted.failures(cause))
                        .description("Bearer tokens that were not believed")
                        .tag("cause", ValueParsers.spelling(cause))
                        .register(registry);
            }
        });
    }

    /** Null without a key set. */
    @Bean
    @Nullable
    KeySetHealth keySetHealthIndicator(Optional<TokenVerifier> verifier) {
        return verifier.flatMap(TokenVerifier::keySet).map(KeySetHealth::new).orElse(null);
    }
}
