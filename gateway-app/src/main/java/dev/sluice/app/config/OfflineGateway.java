package dev.sluice.app.config;

import dev.sluice.filters.autoconfigure.SluiceAutoConfiguration;
import dev.sluice.filters.config.GatewayKeys;
import dev.sluice.filters.config.Settings;
import dev.sluice.filters.route.ConfiguredRoutes;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.springframework.boot.ApplicationContextFactory;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.autoconfigure.ssl.SslAutoConfiguration;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.data.redis.autoconfigure.DataRedisAutoConfiguration;
import org.springframework.boot.http.codec.autoconfigure.CodecsAutoConfiguration;
import org.springframework.boot.reactor.netty.autoconfigure.NettyServerProperties;
import org.springframework.boot.web.context.reactive.AnnotationConfigReactiveWebApplicationContext;
import org.springframework.boot.web.server.autoconfigure.ServerProperties;
import org.springframework.boot.webflux.autoconfigure.WebFluxAutoConfiguration;
import org.springframework.cloud.gateway.config.GatewayAutoConfiguration;
import org.springframework.cloud.gateway.config.HttpClientProperties;
import org.springframework.cloud.gateway.config.LocalResponseCacheAutoConfiguration;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.context.ApplicationContext;
import org.springframework.context.LifecycleProcessor;
import org.springframework.context.annotation.Bean;
import org.springframework.context.support.AbstractApplicationContext;
import org.springframework.context.support.DefaultLifecycleProcessor;

/** A configuration's routes, built as at a start but with no port, no Redis and no discovery. */
public final class OfflineGateway {
    @SpringBootConfiguration(proxyBeanMethods = false)
    @ImportAutoConfiguration({
        SluiceAutoConfiguration.class,
        GatewayAutoConfiguration.class,
        LocalResponseCacheAutoConfiguration.class,
        WebFluxAutoConfiguration.class,
        CodecsAutoConfiguration.class,
        SslAutoConfiguration.class,
        DataRedisAutoConfiguration.class
    })
    @EnableConfigurationProperties({ServerProperties.class, NettyServerProperties.class})
    static class RoutesOnly {
        /** Starts nothing. */
        @Bean(AbstractApplicationContext.LIFECYCLE_PROCESSOR_BEAN_NAME)
        LifecycleProcessor lifecycleProcessor() {
            return new DefaultLifecycleProcessor() {
                @Override
                public void onRefresh() {}
            };
        }
    }

    private final ApplicationContext context;

    /** Throws what a start would throw for a bad file. */
    public OfflineGateway(ConfigFile file) {
        SpringApplication application = new SpringApplication(RoutesOnly.class);
        application.setLogStartupInfo(false);
        application.setLazyInitialization(true);
        application.setRegisterShutdownHook(false);
        application.setApplicationContextFactory(
                ApplicationContextFactory.ofContextClass(AnnotationConfigReactiveWebApplicationContext.class));
        application.setDefaultProperties(Map.of(GatewayKeys.PREFIX + "route-refresh-listener.enabled", false));
        application.addInitializers(new PortCheck());
        try {
            this.context = application.run(file.arguments());
            Stream.of(ConfiguredRoutes.class, ServerProperties.class, HttpClientProperties.class)
                    .forEach(context::getBean);
        } catch (RuntimeException e) {
            throw file.explain(e);
        }
    }

    public Settings settings() {
        return context.getBean(Settings.class);
    }

    /** In the order in which they are tried. */
    public List<Route> routes() {
        return context.getBean(ConfiguredRoutes.class).configured();
    }
}
