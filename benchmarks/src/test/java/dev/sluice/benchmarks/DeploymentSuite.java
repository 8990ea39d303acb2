package dev.sluice.benchmarks;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.Crowd;
import dev.sluice.app.fixture.EchoSocket;
import dev.sluice.app.fixture.Upstream;
import dev.sluice.redis.fixture.Certificate;
import dev.sluice.redis.fixture.RedisCluster;
import dev.sluice.redis.fixture.RedisProcess;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;

/** The usual route where the gateway or its Redis is set up differently. */
final class DeploymentSuite {
    private static final Load USUAL = Load.of("/open/item");

    private DeploymentSuite() {}

    static void run() {
        Certificate pem = Certificate.LOCALHOST;
        RedisProcess distant = Rig.redis();
        try (Rig rig = new Rig();
                Upstream echo = new Upstream("echo");
                RedisCluster cluster = new RedisCluster(0);
                DelayingProxy delay = new DelayingProxy(distant.port(), Duration.ofMillis(1))) {
            Map<String, Function<String, Contender>> rows = new LinkedHashMap<>();
            rows.put("the last of 500 routes", name -> Rig.sluice(name, rig.config(499)));
            rows.put("the last of 5,000 routes", name -> Rig.sluice(name, rig.config(4999)));
            rows.put("metrics off", name -> Rig.sluice(name, rig.config().set("management.metrics.enable.all", false)));
            rows.put("limits in memory", name -> Rig.sluice(name, rig.config(), List.of()));
            String tls = "{certificate: '" + pem.certificate() + "', certificate-private-key: '" + pem.key() + "'}";
            rows.put("TLS to clients", name -> Rig.sluice(name, rig.config().set("server.ssl", tls)));
            Config clustered = rig.config().set("spring.data.redis.cluster.nodes", cluster.addresses());
            cluster.primaries().forEach(Rig::pinned);
            rows.put("Redis Cluster, 3 shards", name -> Rig.sluice(name, clustered, cluster.primaries()));
            Config delayed = rig.config().set("spring.data.redis.port", delay.port());
            rows.put("1 ms of delay to Redis", name -> Rig.sluice(name, delayed, List.of(distant)));

            Config usual = rig.config().routeTo("socket", echo.url(), Rig.LIMIT, Rig.BREAKER);
            List<Contender> all = new ArrayList<>(List.of(Rig.sluice("as compared with the peers", usual)));
            rows.keySet().removeIf(name -> !Rig.isPicked(name));
            rows.forEach((name, start) -> all.add(start.apply(name)));
            all.forEach(each -> each.warmed(USUAL));
            PeerSuite.compare("Deployments", all, USUAL);
            if (Rig.isPicked("WebSocket frames")) {
                frames(all.get(0));
            }
            all.forEach(Contender::close);
        }
    }

    private static void frames(Contender sluice) {
        LongSupplier echoes = () -> {
            LongAdder count = new LongAdder();
            long end = System.nanoTime() + SECONDS.toNanos(5);
            Crowd.run(16, client -> {
                try (EchoSocket socket = new EchoSocket(sluice.port(), "/socket")) {
                    for (; System.nanoTime() < end; count.increment()) {
                        assertThat(socket.echo("x".repeat(100))).hasSize(100);
                    }
                }
            });
            return count.sum();
        };
        IntStream.range(0, 3).forEach(round -> echoes.getAsLong());
        System.out.printf(
                Locale.ROOT,
                "%nA WebSocket frame and its echo cost the gateway %.1f µs.%n",
                sluice.measure(echoes, 5).gateway());
    }
}
