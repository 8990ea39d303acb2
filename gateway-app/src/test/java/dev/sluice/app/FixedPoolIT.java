package dev.sluice.app;

import static dev.sluice.app.fixture.SocketServer.readHead;
import static dev.sluice.app.fixture.SocketServer.segment;
import static dev.sluice.app.fixture.SocketServer.write;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.EchoSocket;
import dev.sluice.app.fixture.FaultyUpstream;
import dev.sluice.app.fixture.Flood;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http;
import dev.sluice.app.fixture.Payload;
import dev.sluice.app.fixture.SocketServer;
import dev.sluice.app.fixture.Upstream;
import dev.sluice.redis.fixture.Processes;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.Socket;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A pool of one connection, which passes straight from caller to caller, and a client that decompresses. */
@Tag("patient")
class FixedPoolIT {
    private static final int SIZE = 3_000_000;
    private static final byte[] PAYLOAD = gzip(Payload.parts(SIZE));
    /** 16 MB in 16 KB. A body may hold any number of these. */
    private static final byte[] ZEROS = gzip(Collections.nCopies(16, new byte[1 << 20]));

    @AutoClose
    private static final Upstream UPSTREAM = new Upstream("upstream");

    @AutoClose
    private static final SocketServer SURPLUS = FaultyUpstream.start();

    @AutoClose
    private static final SocketServer COMPRESSING = new SocketServer(socket -> {
        List<byte[]> body = switch (segment(readHead(socket), 2)) {
            case "bomb" -> Collections.nCopies(1000, ZEROS);
            case "cut" -> List.of(Arrays.copyOf(PAYLOAD, PAYLOAD.length / 2));
            case "empty" -> List.of();
            default -> List.of(PAYLOAD);
        };
        write(socket, "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nConnection: close\r\n\r\n");
        for (byte[] part : body) {
            socket.getOutputStream().write(part);
        }
    });

    @AutoClose
    private static final GatewayProcess GATEWAY = GatewayProcess.shipped(
                    new Config(UPSTREAM.url())
                            .stock("httpclient", "{pool: {type: fixed, max-connections: 1}, compression: true}")
                            .route("plain")
                            .routeTo("surplus", SURPLUS.url())
                            .routeTo("gzip", COMPRESSING.url()),
                    "-Xmx256m",
                    "-XX:MaxDirectMemorySize=32m")
            .ready();

    private static final Http HTTP = GATEWAY.http();

    private static byte[] gzip(Iterable<byte[]> parts) {
        return Processes.unchecked(() -> {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            try (OutputStream out = new GZIPOutputStream(bytes)) {
                for (byte[] part : parts) {
                    out.write(part);
                }
            }
            return bytes.toByteArray();
        });
    }

    @Test
    void aWaiterNeverGetsTheSurplusOfTheCallBeforeIt() throws IOException {
        List<String> faults = List.of("full", "204", "304", "short", "half", "second", "chunked");
        List<Http.Response> responses = Http.all(IntStream.range(0, 140)
                .mapToObj(i -> HTTP.getLater("/surplus/" + (i % 2 == 0 ? faults.get(i % 7) + "/now" : "own" + i))));
        assertThat(responses).allSatisfy(response -> {
            assertThat(response.status()).isIn(200, 204, 304);
            assertThat(response.header("Set-Cookie")).isNull();
        });
        for (int i = 1; i < responses.size(); i += 2) {
            assertThat(responses.get(i).body()).isEqualTo("GET /surplus/own" + i + " HTTP/1.1");
        }
        UpstreamFramingIT.assertNextIsServed(HTTP, "HEAD /surplus/head/later", "POST /surplus/next");
    }

    @Test
    void theWaitersAreBounded() throws IOException {
        try (Socket holder = HTTP.open("GET /plain HTTP/1.1\r\nHost: x\r\nDo-Delay: 60000\r\n\r\n");
                Flood waiters = new Flood(GATEWAY.port())) {
            await().until(() -> UPSTREAM.inFlight() == 1);
            waiters.open(1050, i -> "GET /plain HTTP/1.1\r\nHost: x\r\n\r\n");
            long[] refused = {0};
            await().until(() -> (refused[0] += waiters.answers().getOrDefault("503", 0L)) >= 50);
            assertThat(refused[0]).isEqualTo(50);
            assertThat(holder.getInputStream().available()).isZero();
        }
        await().until(() -> HTTP.get("/plain").status() == 200);
    }

    @Test
    void webSocketsTakeNoPlaceInThePool() {
        try (EchoSocket one = new EchoSocket(GATEWAY.port(), "/plain");
                EchoSocket two = new EchoSocket(GATEWAY.port(), "/plain")) {
            assertThat(HTTP.get("/plain").body() + one.echo("1") + two.echo("2"))
                    .isEqualTo("upstream12");
        }
    }

    @Test
    void aLargeBodyCrossesLoopsWhole() {
        assertThat(Http.all(IntStream.range(0, 4).mapToObj(i -> HTTP.download("/plain", "Do-Size", "" + SIZE))))
                .containsOnly(Payload.digest(SIZE));
    }

    @Test
    void aCompressedBodyArrivesWholeOrBreaks() {
        assertThat(HTTP.download("/gzip/whole").join()).isEqualTo(Payload.digest(SIZE));
        assertThat(HTTP.get("/gzip/empty").status()).isEqualTo(200);
        assertThatThrownBy(() -> HTTP.get("/gzip/cut")).hasCauseInstanceOf(IOException.class);
    }

    @Test
    void sixteenGigabytesAreDecompressedOnlyAsTheClientReads() {
        try (Flood reader = new Flood(GATEWAY.port())) {
            reader.open(1, i -> "GET /gzip/bomb HTTP/1.1\r\nHost: x\r\n\r\n").send(Duration.ofSeconds(1));
            await().until(() -> reader.answers().equals(Map.of("200", 1L)));
            Processes.sleep(1000);
            assertThat(HTTP.burst(4, "/plain")).extracting(Http.Response::body).containsOnly("upstream");
            assertThat(GATEWAY.log()).doesNotContain("OutOfMemory", "no memory");
        }
    }
}
