package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.redis.fixture.Processes;
import dev.sluice.redis.fixture.RedisProcess;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A limit inside a service, shared with a gateway. */
@Tag("patient")
class JavaApiIT {
    private static final Path EXAMPLE = GatewayProcess.ROOT.resolve("examples/service");

    @Test
    void theExampleServiceAndItsGatewayShareOneNamedLimit() {
        try (RedisProcess redis = RedisProcess.redis();
                GatewayProcess gateway = GatewayProcess.launch(
                                GatewayProcess.jar(),
                                EXAMPLE.resolve("gateway.yml"),
                                "--spring.data.redis.url=" + redis.url(),
                                "--sluice.drain-delay=0s")
                        .ready()) {
            String[] job = {
                GatewayProcess.JAVA,
                "-cp",
                System.getProperty("java.class.path"),
                EXAMPLE.resolve("Reindex.java").toString(),
                redis.url(),
                "k"
            };

            assertThat(Processes.run(job)).contains("searches left: 2");
            assertThat(gateway.http().statuses(3, "/search", "X-Api-Key", "k")).containsExactly(200, 200, 429);
            assertThat(Processes.run(job)).contains("Not now");
        }
    }
}
