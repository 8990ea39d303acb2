package dev.sluice.app.server;

import dev.sluice.app.decide.DecisionMode;
import dev.sluice.app.observe.RequestRecorder;
import dev.sluice.app.routing.RouteMapping;
import dev.sluice.filters.Pipeline;
import dev.sluice.filters.config.Settings;
import dev.sluice.filters.route.ConfiguredRoutes;
import dev.sluice.filters.route.RouteBuilder;
import io.micrometer.observation.ObservationRegistry;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.ApplicationRunner;
import org.springframework.boot.context.event.ApplicationReadyEvent;
import org.springframework.boot.reactor.netty.NettyReactiveWebServerFactory;
import org.springframework.boot.web.server.WebServerFactoryCustomizer;
import org.springframework.boot.web.server.autoconfigure.ServerProperties;
import org.springframework.boot.webflux.autoconfigure.WebFluxProperties;
import org.springframework.cloud.gateway.config.HttpClientProperties;
import org.springframework.cloud.gateway.event.RefreshRoutesEvent;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.handler.FilteringWebHandler;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.context.ApplicationListener;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.http.codec.ServerCodecConfigurer;
import org.springframework.http.server.reactive.ContextPathCompositeHandler;
import org.springframework.http.server.reactive.HttpHandler;
import org.springframework.util.StringUtils;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.session.WebSessionManager;

/** The server's bounds, deadlines, error answers and life cycle. */
@Configuration(proxyBeanMethods = false)
public class ServerConfiguration {
    private static final Logger LOG = LoggerFactory.getLogger(ServerConfiguration.class);
    private static final int STREAMS_PER_CONNECTION = 250;

    @Bean
    ClientLimitsCustomizer clientBounds(Settings settings) {
        return new ClientLimitsCustomizer(settings.connections());
    }

    @Bean
    ConnectionLimit connectionLimit(Settings settings) {
        return ConnectionLimit.forThisNode(settings.connections().maxConnections());
    }

    /** Unlike a server's customizer, a factory's is not inherited by the admin port. */
    @Bean
    WebServerFactoryCustomizer<NettyReactiveWebServerFactory> gatewayPort(
            ConnectionLimit limit, ServerProperties properties) {
        return factory ->
                factory.addServerCustomizers(server -> server.childAttr(ClientLimitsCustomizer.GATEWAY_LIMIT, limit)
                        .http2Settings(http2 -> http2.maxConcurrentStreams(STREAMS_PER_CONNECTION)
                                .maxHeaderListSize(
                                        properties.getMaxHttpRequestHeaderSize().toBytes())));
    }

    @Bean
    HttpHandler httpHandler(
            List<WebFilter> filters,
            RouteMapping routes,
            ProblemHandler problems,
            RequestRecorder recorder,
            ServerCodecConfigurer codecs,
            WebSessionManager sessions,
            ObjectProvider<ObservationRegistry> observations,
            WebFluxProperties webFlux,
            Settings settings,
            ApplicationContext context) {
        GatewayHttpHandler handler = new GatewayHttpHandler(
                filters,
                settings.decide() == null ? routes::dispatch : DecisionMode.around(routes::dispatch),
                problems,
                recorder::recordAtEnd,
                observations.getIfAvailable() != null);
        observations.ifAvailable(handler::setObservationRegistry);
        handler.setCodecConfigurer(codecs);
        handler.setSessionManager(sessions);
        handler.setApplicationContext(context);
        String basePath = webFlux.getBasePath();
        return StringUtils.hasText(basePath) ? new ContextPathCompositeHandler(Map.of(basePath, handler)) : handler;
    }

    @Bean
    @Nullable
    GlobalFilter decisionMode(Settings settings) {
        return settings.decide() == null ? null : Pipeline.DECISION_MODE.global(new DecisionMode());
    }

    @Bean
    ShutdownDrain drain(ApplicationContext context, Settings settings) {
        return new ShutdownDrain(context, settings.drainDelay());
    }

    @Bean
    WebFilter clientLimits(Settings settings, ShutdownDrain drain) {
        return Pipeline.CLIENT_LIMITS.web(
                new ClientLimitsFilter(settings.connections().stalledBody(), drain));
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
            List<WebFilter> filters,
            ServerCodecConfigurer codecs,
            Settings settings,
            HttpClientProperties upstreams,
            ApplicationEventPublisher events) {
        return arguments -> {
            new StartupWarmUp(builder, handler, filters, codecs).run(WarmUpRoutes.of(settings, upstreams));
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
