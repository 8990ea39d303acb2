package dev.sluice.filters.autoconfigure;

import dev.sluice.filters.config.Settings;
import dev.sluice.filters.key.TrustedHeaderPart;
import dev.sluice.filters.request.EdgeFilter;
import dev.sluice.filters.request.TrustedHeaders;
import dev.sluice.filters.route.ConfiguredRoutes;
import dev.sluice.filters.spelling.LookAlikeRoutes;
import dev.sluice.filters.spelling.RouteLimits;
import dev.sluice.filters.spelling.LookAlikeLimitsFilter;
import dev.sluice.filters.token.TokenVerifier;
import dev.sluice.filters.upstream.ForwardedHeaders;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.cloud.gateway.event.RefreshRoutesResultEvent;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.context.ApplicationListener;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.Ordered;
import org.springframework.core.env.Environment;

/** What decides who a caller is, and how much of a request is believed. */
@Configuration(proxyBeanMethods = false)
final class EdgeConfiguration {
    @Bean
    TrustedHeaders sluiceTrustedHeaders(Settings settings) {
        return new TrustedHeaders(settings);
    }

    @Bean
    EdgeFilter sluiceEdgeFilter(Settings settings, TrustedHeaders trusted) {
        return new EdgeFilter(settings.clients(), trusted);
    }

    @Bean
    ForwardedHeaders sluiceForwardedHeaders(Settings settings) {
        return new ForwardedHeaders(settings.clients());
    }

    @Bean
    LookAlikeLimitsFilter sluiceSpellingFilter() {
        return new LookAlikeLimitsFilter();
    }

    /** Null where no tokens are verified. */
    @Bean
    @Nullable
    TokenVerifier sluiceTokenVerifier(Settings settings) {
        return settings.users().verifiesTokens() ? new TokenVerifier(settings.users()) : null;
    }

    @Bean
    EdgeUpdater sluiceEdgeUpdater(
            TrustedHeaders trusted,
            LookAlikeLimitsFilter spellings,
            ConfiguredRoutes configured,
            ObjectProvider<RouteLocator> locator,
            Environment environment) {
        EdgeUpdater updater =
                new EdgeUpdater(trusted, spellings, locator, environment.getProperty("spring.webflux.base-path", ""));
        // Until the first refresh, which comes only after the port has opened.
        updater.use(configured.configured());
        return updater;
    }

    /** Tells the edge of new routes, ahead of the listener that puts them in use. */
    record EdgeUpdater(
            TrustedHeaders trusted, LookAlikeLimitsFilter spellings, ObjectProvider<RouteLocator> locator, String basePath)
            implements ApplicationListener<RefreshRoutesResultEvent>, Ordered {
        @Override
        public int getOrder() {
            return HIGHEST_PRECEDENCE;
        }

        @Override
        public void onApplicationEvent(RefreshRoutesResultEvent refreshed) {
            if (refreshed.isSuccess()) {
                locator.getObject().getRoutes().collectList().subscribe(this::use);
            }
        }

        void use(List<Route> routes) {
            trusted.setPlanHeaders(routes.stream()
                    .flatMap(RouteLimits::limitsOf)
                    .flatMap(limit -> limit.tiers().plan() instanceof TrustedHeaderPart header
                            ? Stream.of(header.name())
                            : Stream.<String>empty())
                    .toList());
            spellings.use(new LookAlikeRoutes(routes, basePath));
        }
    }
}
