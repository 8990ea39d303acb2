package dev.sluice.app;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.Crowd;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http;
import dev.sluice.app.fixture.Payload;
import dev.sluice.app.fixture.SocketServer;
import dev.sluice.app.fixture.Upstream;
import dev.sluice.redis.fixture.Processes;
import dev.sluice.redis.fixture.SharedRedis;
import java.io.IOException;
import java.net.Socket;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Large things in a small JVM, and restarts under load. */
class CapacityIT {
    @AutoClose
    private static final Upstream UPSTREAM = new Upstream("upstream");

    private static final Config CONFIG = new Config(UPSTREAM.url())
            .redis(SharedRedis.URL)
            .set("sluice.drain-delay", "1s")
            .route("throttled", "BandwidthLimit=200MB/s")
            .route(
                    "upload",
                    Config.filter("Retry", "methods: [POST]"),
                    Config.breaker("fallback: {forward: '" + Upstream.dead() + "'}"))
            .routeTo(
                    "gate",
                    "no://op",
                    Config.rateLimit("rate: 10000/12s, slices: 120, key: route, max-wait: 1min, max-queue: 10000"),
                    "Respond=200")
            .route("counted", "RateLimit=1000000/h,route")
            .route("plain");

    @AutoClose
    private static final GatewayProcess GATEWAY = GatewayProcess.shipped(
                    CONFIG, "-Xmx128m", "-XX:MaxDirectMemorySize=64m")
            .ready();

    @Test
    void aThrottledGigabyteArrivesWhole() {
        long start = System.nanoTime();
        assertThat(GATEWAY.http()
                        .download("/throttled", "Do-Size", "" + (1L << 30))
                        .join())
                .isEqualTo(Payload.digest(1L << 30));
        assertThat((System.nanoTime() - start) / 1e9).isGreaterThan(5);
    }

    @Test
    void aHugeUploadPassesARouteWithRetryAndAFallback() {
        assertThat(GATEWAY.http()
                        .send("POST", "/upload", Payload.chunked(500L << 20))
                        .status())
                .isEqualTo(200);
        assertThat(UPSTREAM.received("/upload").get(0).digest()).isEqualTo(Payload.digest(500L << 20));
    }

    @Test
    void clientsThatTrickleTheirHeadersStarveNobody() throws IOException {
        List<Socket> tricklers = IntStream.range(0, 5000)
                .mapToObj(i -> GATEWAY.http().open("GET /plain HTTP/1.1\r\nHost"))
                .toList();
        for (Socket trickler : tricklers) {
            SocketServer.write(trickler, ":");
        }
        assertThat(GATEWAY.http().burst(50, "/plain"))
                .extracting(Http.Response::status)
                .containsOnly(200);
        for (Socket trickler : tricklers) {
            trickler.close();
        }
    }

    @Test
    void tenThousandWaitersHoldNoThreadsAndLeaveOnTime() throws IOException {
        try (GatewayProcess gateway = GatewayProcess.shipped(CONFIG, "-Xmx256m").ready()) {
            long opened = System.nanoTime();
            Crowd.run(20, client -> {
                try (Crowd.Line line = new Crowd.Line(gateway.port())) {
                    IntStream.range(0, 500)
                            .forEach(i -> assertThat(line.get("/gate")).isEqualTo(200));
                }
            });
            long filled = System.nanoTime();
            double threadsBefore = metric(gateway, "jvm_threads_live_threads");
            List<Crowd.Line> waiters = Stream.generate(() -> new Crowd.Line(gateway.port()))
                    .limit(10_000)
                    .toList();
            waiters.forEach(waiter -> waiter.send("/gate"));
            Processes.sleep(1000);
            assertThat(gateway.http().get("/gate").status())
                    .as("one more than the queue holds")
                    .isEqualTo(429);
            assertThat(metric(gateway, "jvm_threads_live_threads")).isLessThan(threadsBefore + 5);

            assertThat(waiters.get(0).readResponse()).isEqualTo(200);
            assertThat(System.nanoTime() - opened).as("the first leaves").isGreaterThan(SECONDS.toNanos(12));
            for (Crowd.Line waiter : waiters.subList(1, waiters.size())) {
                assertThat(waiter.readResponse()).isEqualTo(200);
            }
            assertThat(System.nanoTime() - filled).as("the last leaves").isLessThan(SECONDS.toNanos(13));
            waiters.forEach(Crowd.Line::close);
        }
    }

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
        CompletableFuture<Http.Response> slow = node.http().getLater("/plain", "Do-Delay", "2500");
        Processes.sleep(300);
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

    private static double metric(GatewayProcess gateway, String name) {
        return Double.parseDouble(
                gateway.admin().get("/actuator/prometheus").body().replaceFirst("(?s).*\n" + name + " (\\S+).*", "$1"));
    }
}
