package dev.sluice.filters.autoconfigure;

import dev.sluice.filters.config.GatewayKeys;
import java.util.Map;
import org.springframework.boot.EnvironmentPostProcessor;
import org.springframework.boot.SpringApplication;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.MapPropertySource;

/** Switches off the stock parts that Sluice replaces. */
public final class SluiceDefaults implements EnvironmentPostProcessor {
    @Override
    public void postProcessEnvironment(ConfigurableEnvironment environment, SpringApplication application) {
        environment
                .getPropertySources()
                .addLast(new MapPropertySource(
                        "sluice defaults",
                        Map.of(
                                // Otherwise, on Kubernetes, Boot believes anyone's X-Forwarded-For.
                                "server.request.header.forwarded.strategy",
                                "none",
                                GatewayKeys.PREFIX + "filter.set-status.enabled",
                                false,
                                GatewayKeys.PREFIX + "global-filter.route-to-request-url.enabled",
                                false,
                                // Lettuce would repeat the cause of an outage at every attempt to reconnect.
                                "logging.level.io.lettuce.core",
                                "error")));
    }
}
