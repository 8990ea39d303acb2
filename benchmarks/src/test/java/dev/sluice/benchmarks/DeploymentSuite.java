package dev.sluice.benchmarks;

import dev.sluice.app.fixture.Config;
import dev.sluice.redis.fixture.DelayingProxy;
import dev.sluice.redis.fixture.RedisCluster;
import dev.sluice.redis.fixture.RedisProcess;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** The usual route where the gateway or its Redis is set up differently. */
final class DeploymentSuite {

    private DeploymentSuite() {}

    static void run() {
        RedisProcess distant = Rig.redis();
        try (Rig rig = new Rig();
                RedisCluster cluster = new RedisCluster(0);
                DelayingProxy delay = new DelayingProxy(distant.port(), Duration.ofMillis(1))) {
            Map<String, Function<String, Contender>> rows = new LinkedHashMap<>();
            rows.put("the last of 500 routes", name -> Rig.sluice(name, rig.config(499)));
            rows.put("the last of 5,000 routes", name -> Rig.sluice(name, rig.config(4999)));
            rows.put("metrics off", name -> Rig.sluice(name, rig.config().set("management.metrics.enable.all", false)));
            rows.put("limits in memory", name -> Rig.sluice(name, rig.config(), List.of()));
            Config clustered = rig.config().set("spring.data.redis.cluster.nodes", cluster.addresses());
            cluster.primaries().forEach(Rig::pinned);
            rows.put("Redis Cluster, 3 shards", name -> Rig.sluice(name, clustered, cluster.primaries()));
            Config delayed = rig.config().set("spring.data.redis.port", delay.port());
            rows.put("1 ms of delay to Redis", name -> Rig.sluice(name, delayed, List.of(distant)));

            List<Contender> all = new ArrayList<>(List.of(Rig.sluice("the usual route alone", rig.config())));
            rows.keySet().removeIf(name -> !Rig.isPicked(name));
            rows.forEach((name, start) -> all.add(start.apply(name)));
            all.forEach(each -> each.warmed(Load.USUAL));
            PeerSuite.compare("Deployments", all, Load.USUAL);
            all.forEach(Contender::close);
        }
    }
}
