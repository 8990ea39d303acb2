package dev.sluice.app.server;

import dev.sluice.filters.config.Settings;
import dev.sluice.filters.request.EdgeFilter;
import dev.sluice.filters.route.ConfiguredRoutes;
import dev.sluice.filters.route.RouteBuilder;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.ApplicationRunner;
import org.springframework.boot.context.event.ApplicationReadyEvent;
import org.springframework.boot.reactor.netty.NettyServerCustomizer;
import org.springframework.cloud.gateway.config.HttpClientProperties;
import org.springframework.cloud.gateway.event.RefreshRoutesEvent;
import org.springframework.cloud.gateway.handler.FilteringWebHandler;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.context.ApplicationListener;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.util.StringUtils;

/** The server's deadlines, error answers and life cycle. */
@Configuration(proxyBeanMethods = false)
public class ServerConfiguration {
    private static final Logger LOG = LoggerFactory.getLogger(ServerConfiguration.class);

    @Bean
    NettyServerCustomizer connectionDeadlines(Settings settings) {
        return server -> server.doOnChannelInit(
                (observer, channel, peer) -> ConnectionDeadlines.addTo(channel, settings.deadlines()));
    }

    @Bean
    Drain drain(ApplicationContext context, Settings settings) {
        return new Drain(context, settings.drainDelay());
    }

    @Bean
    ClientFilter clientFilter(Settings settings, Drain drain) {
        return new ClientFilter(settings.deadlines().stalledBody(), drain);
    }

    @Bean
    ProblemHandler problemHandler() {
        return new ProblemHandler();
    }

    /** Readiness turns up when the runners have finished. */
    @Bean
    ApplicationRunner warmUp(
            RouteBuilder builder,
            FilteringWebHandler handler,
            EdgeFilter edge,
            ClientFilter clients,
            HttpClientProperties upstreams,
            ApplicationEventPublisher events) {
        return arguments -> {
            new Rehearsal(builder, handler, List.of(edge, clients))
                    .run(!StringUtils.hasText(upstreams.getProxy().getHost()));
            // So that the meters of the rehearsal's routes are dropped.
            events.publishEvent(new RefreshRoutesEvent(this));
        };
    }

    @Bean
    ApplicationListener<ApplicationReadyEvent> announcement(ConfiguredRoutes routes, Environment environment) {
        return ready -> LOG.info(
                "Sluice is ready: {} route(s) on port {}, admin on port {}",
                routes.configured().size(),
                environment.getProperty("local.server.port"),
                environment.getProperty("local.management.port", "(off)"));
    }
}
