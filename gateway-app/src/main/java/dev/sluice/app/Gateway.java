package dev.sluice.app;

import dev.sluice.app.admin.AdminConfiguration;
import dev.sluice.app.admin.TokenConfiguration;
import dev.sluice.app.config.ConfigFile;
import dev.sluice.app.config.ConfigReloader;
import dev.sluice.app.config.PortCheck;
import dev.sluice.app.forward.ForwardingConfiguration;
import dev.sluice.app.observe.ObservingConfiguration;
import dev.sluice.app.routing.RoutingConfiguration;
import dev.sluice.app.server.ServerConfiguration;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.annotation.Import;

/** The Spring application. */
@SpringBootConfiguration(proxyBeanMethods = false)
@EnableAutoConfiguration
@Import({
    RoutingConfiguration.class,
    ForwardingConfiguration.class,
    ServerConfiguration.class,
    AdminConfiguration.class,
    TokenConfiguration.class,
    ObservingConfiguration.class,
    ConfigReloader.class
})
class Gateway {
    static void serve(ConfigFile file) {
        SpringApplication application = new SpringApplication(Gateway.class);
        application.setLogStartupInfo(false);
        application.addInitializers(new PortCheck());
        application.addInitializers(context -> context.getBeanFactory().registerSingleton("configFile", file));
        try {
            application.run(file.arguments());
        } catch (RuntimeException e) {
            throw file.explain(e);
        }
    }
}
