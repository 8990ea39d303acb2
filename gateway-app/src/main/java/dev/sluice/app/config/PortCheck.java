package dev.sluice.app.config;

import dev.sluice.filters.config.ConfigException;
import java.util.List;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.ApplicationContextInitializer;
import org.springframework.context.ConfigurableApplicationContext;

/** Refuses to serve the admin API to the public. */
public final class PortCheck implements ApplicationContextInitializer<ConfigurableApplicationContext> {
    @Override
    public void initialize(ConfigurableApplicationContext context) {
        Binder binder = Binder.get(context.getEnvironment());
        int port = binder.bind("server.port", Integer.class).orElseGet(() -> 8080);
        if (port > 0 && binder.bind("management.server.port", Integer.class).orElseGet(() -> port) == port) {
            throw new ConfigException(List.of(
                    "server.port and management.server.port are both " + port + "; the admin port must be another"));
        }
    }
}
