package dev.sluice.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.Crowd;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.redis.fixture.RedisCluster;
import dev.sluice.redis.fixture.RedisProcess;
import java.util.List;
import java.util.stream.Collectors;

/** A million distinct keys through a gateway with a 256 MB heap. */
final class MemorySuite {
    private static final int KEYS = 1_000_000;

    private MemorySuite() {}

    static void run() {
        Table table = new Table(
                "A million keys with -Xmx256m", "limit", "store", "bytes a key in Redis", "keys on each shard");
        try (RedisCluster cluster = new RedisCluster(0)) {
            measure(table, "token bucket", "rate: 1/h, burst: 10", List.of(RedisProcess.redis()));
            measure(table, "fixed window", "rate: 1000/month", List.of(RedisProcess.redis()));
            measure(table, "sliding window", "rate: 1000/h", List.of());
            measure(table, "sliding window", "rate: 1000/h", cluster.primaries());
        }
    }

    private static void measure(Table table, String name, String arguments, List<RedisProcess> shards) {
        Config config = new Config("no://op")
                .set("sluice.max-local-keys", 1_100_000)
                .route(
                        "keys",
                        Config.rateLimit(arguments + ", key: 'header:X-Key', on-store-failure: deny"),
                        "Respond=200");
        if (shards.size() == 1) {
            config.set("spring.data.redis.url", shards.get(0).url());
        } else if (shards.size() > 1) {
            config.set(
                    "spring.data.redis.cluster.nodes",
                    shards.stream().map(RedisProcess::address).toList());
        }
        try (GatewayProcess gateway = GatewayProcess.launch(
                        GatewayProcess.script("-Xmx256m"), GatewayProcess.write(config))
                .ready()) {
            long before = used(shards);
            int clients = 32;
            Crowd.run(clients, client -> {
                try (Crowd.Line line = new Crowd.Line(gateway.port())) {
                    for (int key = client; key < KEYS; key += clients) {
                        assertThat(line.get("/keys", "X-Key: " + key)).isEqualTo(200);
                    }
                }
            });
            table.row(
                    name,
                    shards.isEmpty() ? "memory" : "Redis",
                    shards.isEmpty() ? "" : (double) (used(shards) - before) / KEYS,
                    shards.stream().map(shard -> shard.cli("dbsize")).collect(Collectors.joining(", ")));
        }
        shards.forEach(RedisProcess::close);
    }

    private static long used(List<RedisProcess> shards) {
        return shards.stream()
                .mapToLong(shard -> Long.parseLong(shard.info("used_memory")))
                .sum();
    }
}
