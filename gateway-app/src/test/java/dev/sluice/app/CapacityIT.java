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
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Large things in a small JVM. */
class CapacityIT {
    @AutoClose
    private static final Upstream UPSTREAM = new Upstream("upstream");

    private static final Config CONFIG = new Config(UPSTREAM.url())
            .redis(SharedRedis.URL)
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
    void clientsThatStopReadingLargeDownloadsHoldLittleMemory() throws IOException {
        List<Socket> stalled = IntStream.range(0, 200)
                .mapToObj(i -> GATEWAY.http()
                        .open("GET /plain/stalled HTTP/1.1\r\nHost: a\r\nDo-Size: " + (1L << 30) + "\r\n\r\n"))
                .toList();
        await().until(() -> UPSTREAM.received("/plain/stalled").size() == stalled.size());
        Processes.sleep(2000);

        assertThat(GATEWAY.http().download("/plain", "Do-Size", "" + (8 << 20)).join())
                .isEqualTo(Payload.digest(8 << 20));
        assertThat(GATEWAY.log()).doesNotContain("Memory");
        for (Socket client : stalled) {
            client.close();
        }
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
        try (GatewayProcess gateway = GatewayProcess.shipped(
                        CONFIG, "-Xmx256m", "-Dsluice.client.max-connections=12000")
                .ready()) {
            long opened = System.nanoTime();
            Crowd.run(20, client -> {
                try (Crowd.Line line = new Crowd.Line(gateway.port())) {
                    IntStream.range(0, 500)
                            .forEach(i -> assertThat(line.get("/gate")).isEqualTo(200));
                }
            });
            long filled = System.nanoTime();
            double threadsBefore = gateway.metric("jvm_threads_live_threads");
            List<Crowd.Line> waiters = new ArrayList<>(Stream.generate(() -> new Crowd.Line(gateway.port()))
                    .limit(10_001)
                    .toList());
            waiters.forEach(waiter -> waiter.send("/gate"));
            try (Crowd.Line last = await().until(
                            () -> waiters.stream()
                                    .filter(Crowd.Line::isAnswered)
                                    .findAny(),
                            Optional::isPresent)
                    .orElseThrow()) {
                assertThat(last.readResponse())
                        .as("one more than the queue holds")
                        .isEqualTo(429);
                waiters.remove(last);
            }
            assertThat(gateway.metric("jvm_threads_live_threads")).isLessThan(threadsBefore + 5);

            assertThat(waiters.get(0).readResponse()).isEqualTo(200);
            assertThat(System.nanoTime() - opened).as("the first leaves").isGreaterThan(SECONDS.toNanos(12));
            for (Crowd.Line waiter : waiters.subList(1, waiters.size())) {
                assertThat(waiter.readResponse()).isEqualTo(200);
            }
            assertThat(System.nanoTime() - filled).as("the last leaves").isLessThan(SECONDS.toNanos(13));
            waiters.forEach(Crowd.Line::close);
        }
    }
}
