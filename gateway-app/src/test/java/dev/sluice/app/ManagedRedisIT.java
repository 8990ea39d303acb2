package dev.sluice.app;

import static dev.sluice.app.fixture.Config.rateLimit;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http;
import dev.sluice.redis.fixture.ManualAcl;
import dev.sluice.redis.fixture.Processes;
import dev.sluice.redis.fixture.RedisProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Two gateways on a Redis that is sharded behind one address, may evict, and has its password changed. */
@Tag("patient")
class ManagedRedisIT {
    private static Config config(RedisProcess redis) {
        return new Config("no://op")
                .set("spring.data.redis.host", "127.0.0.1")
                .set("spring.data.redis.port", redis.port())
                .set("spring.data.redis.username", "gateway")
                .route(
                        "counted",
                        rateLimit("name: monthly, rate: 40/month, key: 'header:Key'"),
                        "RateLimit=9999/h,route",
                        "Respond=200");
    }

    @Test
    void bothFollowThePasswordFileAndChargeWhatTheyAdmittedMeanwhile() throws IOException {
        Path file = Files.writeString(Processes.scratchFolder().resolve("redis"), "secret\n");
        try (RedisProcess redis = RedisProcess.wholeCluster("maxmemory-policy allkeys-lru")) {
            redis.cli(ManualAcl.command());
            Config byTree = config(redis)
                    .set("spring.config.import", "'configtree:" + file.getParent() + "/'")
                    .set("spring.data.redis.password", "'${redis}'");
            try (GatewayProcess a = GatewayProcess.watched(byTree);
                    GatewayProcess b = GatewayProcess.shipped(config(redis).set("sluice.store-password-file", file))) {
                List<GatewayProcess> nodes = List.of(a.ready(), b.ready());
                assertThat(nodes).allSatisfy(node -> {
                    assertThat(admitted(node, 5)).isEqualTo(5);
                    assertThat(List.of(node.log(), health(node)))
                            .allMatch(text -> text.contains("may evict counters") && text.contains("allkeys-lru"));
                    assertThat(node.log()).doesNotContain("unavailable");
                });

                redis.cli("acl setuser gateway resetpass >second");
                redis.cli("client kill user gateway");
                await().until(() -> nodes.stream().allMatch(node -> health(node).contains("WRONGPASS")));
                assertThat(admitted(a, 6) + admitted(b, 6)).isEqualTo(12);

                Files.writeString(file, "second\n");
                await().until(() -> nodes.stream().allMatch(node -> health(node).contains("\"available\":true")));
                await().untilAsserted(() -> assertThat(a.admin()
                                .get("/actuator/limits/counted/monthly?key=k")
                                .body())
                        .contains("\"remaining\":18"));
                assertThat(admitted(a, 20) + admitted(b, 20)).isEqualTo(18);
            }
        }
    }

    private static long admitted(GatewayProcess node, int requests) {
        return Http.count(node.http().burst(requests, "/counted", "Key", "k"), 200);
    }

    private static String health(GatewayProcess node) {
        return node.admin().get("/actuator/health").body();
    }
}
