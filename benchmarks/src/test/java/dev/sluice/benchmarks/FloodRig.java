package dev.sluice.benchmarks;

import static dev.sluice.app.fixture.Config.breaker;
import static dev.sluice.app.fixture.Config.rateLimit;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Upstream;
import dev.sluice.redis.fixture.Ports;
import dev.sluice.redis.fixture.Processes;
import dev.sluice.redis.fixture.RedisProcess;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelOption;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.netty.DisposableServer;
import reactor.netty.http.server.HttpServer;
import reactor.netty.http.server.HttpServerRequest;
import reactor.netty.http.server.HttpServerResponse;
import reactor.netty.resources.LoopResources;

/** A gateway with a route for each flood, its Redis and its upstream. Nobody reads its access log. */
final class FloodRig implements AutoCloseable {
    static final int MEGABYTE = 1 << 20;

    /** All responses are slices of it, so that thousands of unread ones cost the upstream nothing. */
    private static final ByteBuf CONTENT =
            Unpooled.unreleasableBuffer(Unpooled.directBuffer(8 * MEGABYTE).writeZero(8 * MEGABYTE));

    /** Small, or the kernel would run out of memory for sockets before the gateway is tested. */
    private static final int SOCKET_BUFFER_BYTES = 32 * 1024;

    private final RedisProcess redis = RedisProcess.redis("appendonly yes");
    private final Path nodeLog = Processes.scratchFolder().resolve("node.log");
    private final DisposableServer upstream = HttpServer.create()
            .host("127.0.0.1")
            .port(Ports.free())
            .httpRequestDecoder(limits -> limits.maxInitialLineLength(16_384).maxHeaderSize(65_536))
            .childOption(ChannelOption.SO_SNDBUF, SOCKET_BUFFER_BYTES)
            .childOption(ChannelOption.SO_RCVBUF, SOCKET_BUFFER_BYTES)
            .handle(FloodRig::answer)
            .bindNow();
    /** On a thread of its own, so that it is not slowed by what reaches the flooded upstream. */
    private final LoopResources otherLoop = LoopResources.create("other", 1, true);

    private final Upstream other = new Upstream("other", HttpServer.create().runOn(otherLoop));
    private final GatewayProcess gateway;

    FloodRig(List<String> launcher) {
        this.gateway = GatewayProcess.launch(GatewayProcess.unread(launcher), GatewayProcess.write(config()))
                .ready();
    }

    GatewayProcess gateway() {
        return gateway;
    }

    RedisProcess redis() {
        return redis;
    }

    private Config config() {
        String url = "http://127.0.0.1:" + upstream.port();
        return new Config(url)
                .redis(redis.url())
                .set("sluice.queue.secret", "the floods' secret")
                .set("sluice.access-log", "stdout")
                .set("logging.file.name", nodeLog)
                // The loop route leaves the node with idle connections to itself.
                .stock("httpclient.pool", "{max-idle-time: 5s, eviction-interval: 1s}")
                .routeTo("other", other.url(), "RateLimit=1000/s,header:X-Key", "CircuitBreaker")
                .route("plain")
                .route("forward", breaker("fallback: {forward: '" + url + "'}"))
                .route("stale", breaker("fallback: {stale: 10m}"))
                .route("copy", rateLimit("rate: 20/day, on-limit: {stale: 10m}"))
                .route("wait", rateLimit("rate: 5/s, burst: 1, max-wait: 1h, max-queue: 100000"))
                .route("queue", rateLimit("rate: 1/day, on-limit: {enqueue: true}"))
                .route("throttled", "BandwidthLimit=1MB/s,route")
                .routeTo("keys", "no://op", "RateLimit=5/day,header:X-Key", "Respond=200")
                .routeTo("respond", "no://op", "Respond=200")
                .routeTo("loop", "http://127.0.0.1:${server.port}")
                .rawRoute("id: slots, uri: '${upstream}', predicates: [Path=/slots/**],"
                        + " filters: [ConcurrencyLimit=100000], metadata: {read-timeout: 3s}");
    }

    /** The path's last segment is the response's size, or what to do instead of answering. */
    private static Publisher<Void> answer(HttpServerRequest request, HttpServerResponse response) {
        String order = request.fullPath().substring(request.fullPath().lastIndexOf('/') + 1);
        return switch (order) {
            case "unread" -> Mono.never();
            case "stall" ->
                response.header("Content-Length", "1000")
                        .sendString(Flux.just("abc").concatWith(Mono.never()));
            case "socket" ->
                response.sendWebsocket((in, out) ->
                        Flux.range(0, 1000).concatMap(i -> out.send(Mono.just(CONTENT.slice(0, 60_000))), 0));
            default ->
                request.receive()
                        .then()
                        .then(Mono.defer(() -> response.send(Mono.just(CONTENT.slice(0, Integer.parseInt(order))))
                                .then()));
        };
    }

    @Override
    public void close() {
        try (redis;
                other;
                gateway) {
            assertThat(Processes.unchecked(() -> Files.readAllLines(nodeLog)))
                    .as(nodeLog.toString())
                    .noneMatch(line -> line.matches(".*( ERROR |OutOf\\w*Memory|IllegalReferenceCount).*"));
        } finally {
            upstream.dispose();
            otherLoop.dispose();
        }
    }
}
