package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.Crowd;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http;
import dev.sluice.app.fixture.Upstream;
import dev.sluice.redis.fixture.SharedRedis;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Nodes that stop and start under load. */
class RestartIT {
    @AutoClose
    private static final Upstream UPSTREAM = new Upstream("upstream");

    private static final Config CONFIG = new Config(UPSTREAM.url())
            .redis(SharedRedis.URL)
            .set("sluice.drain-delay", "1s")
            .route("counted", "RateLimit=1000000/h,route")
            .route("plain");

    @Test
    void aRollingRestartLosesNoRequestAndResetsNoCount() {
        List<GatewayProcess> nodes =
                new CopyOnWriteArrayList<>(List.of(GatewayProcess.shipped(CONFIG), GatewayProcess.shipped(CONFIG)));
        nodes.forEach(GatewayProcess::ready);
        Set<Integer> readyPorts = new CopyOnWriteArraySet<>(
                nodes.stream().map(GatewayProcess::port).toList());
        CompletableFuture<Void> restarts = CompletableFuture.runAsync(() ->
                IntStream.range(0, 2).forEach(i -> nodes.set(i, restart(nodes.get(i), readyPorts))));
        LongAdder sent = new LongAdder();
        Crowd.run(6, client -> {
            Map<Integer, Crowd.Line> lines = new HashMap<>();
            for (; !restarts.isDone(); sent.increment()) {
                List<Integer> ports = List.copyOf(readyPorts);
                lines.keySet().retainAll(ports);
                assertThat(lines.computeIfAbsent(ports.get(client % ports.size()), Crowd.Line::new)
                                .get("/counted", "Do-Delay: 10"))
                        .isEqualTo(200);
            }
        });
        restarts.join();
        assertThat(nodes.get(0).http().get("/counted").header("X-RateLimit-Remaining"))
                .isEqualTo("" + (1_000_000 - sent.sum() - 1));
        nodes.forEach(GatewayProcess::close);
    }

    /** As a load balancer sees it: out when readiness turns down, in when it turns up. */
    private static GatewayProcess restart(GatewayProcess node, Set<Integer> readyPorts) {
        int earlier = UPSTREAM.received("/plain").size();
        CompletableFuture<Http.Response> slow = node.http().getLater("/plain", "Do-Delay", "2500");
        await().until(() -> UPSTREAM.received("/plain").size() > earlier);
        node.process().destroy();
        await().until(() -> node.admin().get("/actuator/health/readiness").status() == 503);
        readyPorts.remove(node.port());
        assertThat(slow.join().status()).isEqualTo(200);
        node.close();
        GatewayProcess successor = node.successor().ready();
        await().until(() -> successor.admin().get("/actuator/health/readiness").status() == 200);
        readyPorts.add(successor.port());
        return successor;
    }
}
