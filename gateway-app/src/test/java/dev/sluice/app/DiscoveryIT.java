package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.Crowd;
import dev.sluice.app.fixture.EchoSocket;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http;
import dev.sluice.app.fixture.Upstream;
import dev.sluice.redis.fixture.Ports;
import dev.sluice.redis.fixture.Processes;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Routes to lb://, with instances from the file and from a real Eureka server. */
@Tag("patient")
class DiscoveryIT {
    @AutoClose
    private final Upstream one = new Upstream("one");

    @AutoClose
    private final Upstream two = new Upstream("two");

    private static Config withInstances(String... urls) {
        return new Config("lb://service")
                .set(
                        "spring.cloud.discovery.client.simple.instances.service",
                        Arrays.stream(urls).map(url -> "{uri: '" + url + "'}").toList());
    }

    private static void awaitAnswersFrom(GatewayProcess gateway, String... names) {
        await().atMost(Duration.ofSeconds(30))
                .untilAsserted(() -> assertThat(IntStream.range(0, 6)
                                .mapToObj(i -> gateway.http().get("/service").body()))
                        .containsOnly(names));
    }

    @Test
    void killingOneOfTwoInstancesUnderLoadLosesNoRetriedRequest() {
        GatewayProcess doomed = GatewayProcess.shipped(new Config("no://op").route("service", "Respond=200,doomed"));
        try (GatewayProcess gateway = GatewayProcess.watched(
                        withInstances(one.url(), "http://127.0.0.1:" + doomed.port())
                                .route("service", "Retry=1"))
                .ready()) {
            doomed.ready();
            awaitAnswersFrom(gateway, "one", "doomed");
            Crowd.run(16, client -> {
                try (Crowd.Line line = new Crowd.Line(gateway.port())) {
                    for (int i = 0; i < 200; i++) {
                        if (client == 0 && i == 50) {
                            Processes.kill(doomed.process());
                        }
                        assertThat(line.get("/service/a%2Fb?sig=x==")).isEqualTo(200);
                    }
                }
            });
            assertThat(one.last().target()).isEqualTo("/service/a%2Fb?sig=x==");
        }
    }

    @Test
    void healthChecksTakeAnInstanceOutAndBackIn() {
        Config config = withInstances(one.url(), two.url())
                .set(
                        "spring.cloud.loadbalancer",
                        "{configurations: health-check, health-check: {interval: 300ms, path.default: /health}}")
                .route("service")
                .routeTo("other", Upstream.dead(), Config.breaker("fallback: {forward: 'lb://service'}"))
                .routeTo("nobody", "lb://nobody", Config.breaker("fallback: {status: 200, body: spare}"));
        try (GatewayProcess gateway = GatewayProcess.watched(config).ready()) {
            awaitAnswersFrom(gateway, "one", "two");
            two.force(503);
            awaitAnswersFrom(gateway, "one");
            assertThat(gateway.http().get("/other").body()).isEqualTo("one");
            assertThat(gateway.http().get("/nobody").body()).isEqualTo("spare");
            try (EchoSocket socket = new EchoSocket(gateway.port(), "/service")) {
                assertThat(socket.echo("hello")).isEqualTo("hello");
            }
            two.force(0);
            awaitAnswersFrom(gateway, "one", "two");
        }
    }

    @Test
    void instancesThatRegisterWithEurekaOrLeaveItAreNoticed() {
        Http eureka = new Http(Ports.free());
        String zone = "http://127.0.0.1:" + eureka.port() + "/eureka/";
        Process server = Processes.start(
                Processes.scratchFolder().resolve("log"),
                List.of(
                        GatewayProcess.JAVA,
                        "-XX:TieredStopAtLevel=1",
                        "-jar",
                        GatewayProcess.ROOT
                                .resolve("peers/eureka-server/target/eureka-server.jar")
                                .toString(),
                        "--server.port=" + eureka.port(),
                        "--server.address=127.0.0.1",
                        "--eureka.instance.hostname=127.0.0.1",
                        "--eureka.client.service-url.defaultZone=" + zone,
                        "--eureka.client.register-with-eureka=false",
                        "--eureka.client.fetch-registry=false",
                        "--eureka.server.use-read-only-response-cache=false",
                        "--eureka.server.enable-self-preservation=false"));
        await().atMost(Duration.ofSeconds(90)).ignoreExceptions().until(() -> register(eureka, one) == 204);
        Config config = new Config("lb://service")
                .set("eureka.client", "{service-url.defaultZone: '" + zone + "', registry-fetch-interval-seconds: 1}")
                .set("spring.cloud.loadbalancer.cache.ttl", "1s")
                .stock("discovery.locator", "{enabled: true, lower-case-service-id: true}")
                .stock("default-filters", "[RateLimit=9999/s]");
        try (GatewayProcess gateway =
                GatewayProcess.shipped(config.route("static")).ready()) {
            assertThat(gateway.http().get("/static").body()).isEqualTo("one");
            register(eureka, two);
            awaitAnswersFrom(gateway, "one", "two");
            assertThat(gateway.http().get("/service/x").header("X-RateLimit-Limit"))
                    .isEqualTo("9999");
            eureka.send("DELETE", "/eureka/apps/SERVICE/" + one.port(), "");
            awaitAnswersFrom(gateway, "two");
        } finally {
            Processes.kill(server);
        }
    }

    private static int register(Http eureka, Upstream instance) {
        String json = """
                {"instance": {"instanceId": "%d", "app": "SERVICE", "vipAddress": "service", "hostName": "127.0.0.1", "ipAddr": "127.0.0.1",
                 "status": "UP", "port": {"$": %<d, "@enabled": "true"},
                 "dataCenterInfo": {"@class": "com.netflix.appinfo.InstanceInfo$DefaultDataCenterInfo", "name": "MyOwn"}}}
                """.formatted(instance.port());
        return eureka.send("POST", "/eureka/apps/SERVICE", json, "Content-Type", "application/json")
                .status();
    }
}
