package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.InstanceOfAssertFactories.type;

import dev.sluice.app.config.ConfigFile;
import dev.sluice.app.config.OfflineGateway;
import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.GatewayProcess;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.springframework.cloud.gateway.config.GatewayProperties;
import org.springframework.context.ApplicationContext;

class DistributionBeansTest {
    /** That binding takes quadratic time over a long list. */
    @Test
    void springBindsNoRoutes() {
        Config config = new Config("no://op").route("one", "Respond=200,ok");
        OfflineGateway gateway = new OfflineGateway(new ConfigFile(GatewayProcess.write(config), List.of()));

        assertThat(gateway.routes()).hasSize(1);
        assertThat(gateway)
                .extracting("context", type(ApplicationContext.class))
                .satisfies(context -> assertThat(
                                context.getBean(GatewayProperties.class).getRoutes())
                        .isEmpty());
    }
}
