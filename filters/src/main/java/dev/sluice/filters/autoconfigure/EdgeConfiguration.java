package dev.sluice.filters.autoconfigure;

import dev.sluice.engine.request.Rejection;
import dev.sluice.engine.request.TrustedHeaders;
import dev.sluice.engine.token.ClaimRules;
import dev.sluice.engine.token.KeySet;
import dev.sluice.engine.token.TokenVerifier;
import dev.sluice.filters.Pipeline;
import dev.sluice.filters.config.Settings;
import dev.sluice.filters.key.KeySetClient;
import dev.sluice.filters.request.EdgeFilter;
import dev.sluice.filters.routing.CurrentRoutes;
import dev.sluice.filters.routing.LookAlikeLimitsFilter;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.web.server.context.WebServerInitializedEvent;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.context.ApplicationListener;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.http.HttpStatusCode;
import org.springframework.web.server.ResponseStatusException;
import org.springframework.web.server.WebExceptionHandler;
import org.springframework.web.server.WebFilter;
import reactor.core.publisher.Mono;

/** What decides who a caller is, and how much of a request is believed. */
@Configuration(proxyBeanMethods = false)
final class EdgeConfiguration {
    @Bean
    TrustedHeaders sluiceTrustedHeaders(Settings settings) {
        return new TrustedHeaders(settings.clients(), settings.users().header(), settings.decide() != null);
    }

    @Bean
    WebFilter sluiceEdgeFilter(Settings settings, TrustedHeaders trusted) {
        return Pipeline.EDGE.web(new EdgeFilter(settings.clients(), trusted));
    }

    @Bean
    GlobalFilter sluiceLookAlikeLimits(CurrentRoutes routes) {
        return Pipeline.LOOK_ALIKE_LIMITS.global(new LookAlikeLimitsFilter(routes));
    }

    /** Null where no tokens are verified. */
    @Bean
    @Nullable
    TokenVerifier sluiceTokenVerifier(Settings settings) {
        Settings.Users users = settings.users();
        return users.verifiesTokens()
                ? new TokenVerifier(
                        new ClaimRules(users.issuer(), users.audiences()),
                        users.secret(),
                        users.jwkSetUri() == null ? null : KeySetClient.keySetAt(users.jwkSetUri()))
                : null;
    }

    /** Only once the gateway serves, so that checking a file fetches nothing. */
    @Bean
    ApplicationListener<WebServerInitializedEvent> sluiceKeySetFetch(ObjectProvider<TokenVerifier> tokens) {
        return started -> {
            if (started.getApplicationContext().getServerNamespace() == null) {
                tokens.ifAvailable(verifier -> verifier.keySet().ifPresent(KeySet::fetch));
            }
        };
    }

    /** Spring's own handlers, and the host's, know only Spring's exception. */
    @Bean
    @Order(Ordered.HIGHEST_PRECEDENCE)
    WebExceptionHandler sluiceRejections() {
        return (exchange, error) -> Mono.error(
                error instanceof Rejection rejection
                        ? new ResponseStatusException(
                                HttpStatusCode.valueOf(rejection.status().code()), rejection.getMessage())
                        : error);
    }
}
