package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http;
import dev.sluice.app.fixture.SocketServer;
import dev.sluice.app.fixture.Upstream;
import dev.sluice.redis.fixture.Certificate;
import dev.sluice.redis.fixture.Processes;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.netty.ByteBufFlux;
import reactor.netty.http.Http11SslContextSpec;
import reactor.netty.http.Http2SslContextSpec;
import reactor.netty.http.HttpProtocol;
import reactor.netty.http.client.HttpClient;
import reactor.netty.http.server.HttpServer;
import reactor.netty.tcp.SslProvider;

/** The stock httpclient settings, TLS and HTTP/2 on Sluice's own forwarding. */
@Tag("patient")
class HttpClientSettingsIT {
    private static final Certificate PEM = Certificate.LOCALHOST;

    @AutoClose
    private final Upstream plain = new Upstream("plain", HttpServer.create().compress(true));

    @AutoClose
    private final Upstream secure = new Upstream(
            "secure",
            HttpServer.create()
                    .protocol(HttpProtocol.H2, HttpProtocol.HTTP11)
                    .secure(tls -> tls.sslContext((SslProvider.GenericSslContextSpec<?>) Http2SslContextSpec.forServer(
                            PEM.certificate().toFile(), PEM.key().toFile()))));

    private Config config() {
        return new Config(plain.url())
                .route("plain")
                .routeTo(
                        "secure",
                        "https://localhost:" + secure.port(),
                        "RateLimit=3/min",
                        "ConcurrencyLimit=5",
                        "CircuitBreaker")
                .routeTo("wrong-name", "https://127.0.0.1:" + secure.port());
    }

    @Test
    void http2AndTlsRunThroughLimitsAndBreakersWithTheirTrailers() {
        Config config = config().stock("httpclient.ssl.trusted-x509-certificates", "['" + PEM.certificate() + "']")
                .set("server.http2.enabled", true)
                .set(
                        "server.ssl",
                        "{certificate: '" + PEM.certificate() + "', certificate-private-key: '" + PEM.key() + "'}");
        try (GatewayProcess gateway = GatewayProcess.watched(config.set("management.server.ssl.enabled", false))
                .ready()) {
            HttpClient client = HttpClient.create()
                    .protocol(HttpProtocol.H2)
                    .secure(tls -> tls.sslContext((SslProvider.GenericSslContextSpec<?>) Http2SslContextSpec.forClient()
                            .configure(builder ->
                                    builder.trustManager(PEM.certificate().toFile()))))
                    .baseUrl("https://localhost:" + gateway.port())
                    .headers(headers -> headers.set("Do-Trailer", "0").set("Content-Type", "application/grpc"));
            Function<String, String> call = path -> client.post()
                    .uri(path)
                    .send(ByteBufFlux.fromString(Flux.just("a", "b")))
                    .responseSingle((response, body) -> body.asString()
                            .flatMap(text -> response.trailerHeaders()
                                    .map(trailers -> response.status().code() + " " + trailers.get("grpc-status"))))
                    .block(Duration.ofSeconds(20));
            assertThat(Stream.generate(() -> call.apply("/secure")).limit(4))
                    .containsExactly("200 0", "200 0", "200 0", "429 null");
            assertThat(secure.last())
                    .extracting(
                            Upstream.Received::protocol,
                            Upstream.Received::text,
                            got -> got.headers().get("TE"),
                            got -> got.headers().get("X-Forwarded-Proto"))
                    .containsExactly("HTTP/2.0", "ab", "trailers", "https");
            assertThat(call.apply("/plain")).isEqualTo("200 0");
            assertThat(call.apply("/wrong-name")).isEqualTo("502 null");

            // The client's bounds hold also where TLS settles on HTTP/1.1.
            IntFunction<Integer> withFields = count -> HttpClient.newConnection()
                    .secure(tls ->
                            tls.sslContext((SslProvider.GenericSslContextSpec<?>) Http11SslContextSpec.forClient()
                                    .configure(builder -> builder.trustManager(
                                            PEM.certificate().toFile()))))
                    .headers(headers -> IntStream.range(0, count).forEach(i -> headers.add("a", "b")))
                    .get()
                    .uri("https://localhost:" + gateway.port() + "/plain")
                    .response((response, body) -> Mono.just(response.status().code()))
                    .blockFirst(Duration.ofSeconds(20));
            assertThat(List.of(withFields.apply(190), withFields.apply(201))).containsExactly(200, 431);
        }
    }

    @Test
    void aFixedPoolCompressionWiretapAndHeaderLimitsApply() {
        Config config = config().stock(
                        "httpclient",
                        "{pool: {type: fixed, max-connections: 2, acquire-timeout: 1500, max-idle-time: 500ms},"
                                + "compression: true, wiretap: true, max-header-size: 1KB, response-timeout: 3s}")
                .set("logging.level.reactor.netty.http.client.HttpClient", "debug");
        try (GatewayProcess gateway = GatewayProcess.watched(config).ready()) {
            Http http = gateway.http();
            assertThat(http.burst(8, "/plain/pooled", "Do-Delay", "50"))
                    .extracting(Http.Response::body)
                    .containsOnly("plain");
            assertThat(connectionsUsed("/plain/pooled")).isEqualTo(2);
            assertThat(plain.last().headers().get("Accept-Encoding")).isEqualTo("gzip");
            Processes.sleep(600);
            http.get("/plain/pooled");
            assertThat(connectionsUsed("/plain/pooled")).isEqualTo(3);
            assertThat(Http.count(http.burst(3, "/plain", "Do-Delay", "2000"), 504))
                    .isOne();
            assertThat(http.get("/plain", "Do-Delay", "9000").status()).isEqualTo(504);
            assertThat(http.get("/plain", "Do-Header", "X-Big: " + "x".repeat(2000))
                            .status())
                    .isEqualTo(502);
            assertThat(http.get("/secure").status())
                    .as("an untrusted certificate")
                    .isEqualTo(502);
            assertThat(gateway.log()).contains("GET /plain/pool");
        }
    }

    @Test
    void aProxyADisabledPoolAndAnInsecureTrustManagerApply() throws IOException {
        Queue<String> tunnels = new ConcurrentLinkedQueue<>();
        try (SocketServer proxy = new SocketServer(socket -> {
                    String target = SocketServer.readHead(socket).split(" ")[1];
                    tunnels.add(target);
                    SocketServer.write(socket, "HTTP/1.1 200 OK\r\n\r\n");
                    SocketServer.tunnel(socket, Integer.parseInt(target.split(":")[1]));
                });
                GatewayProcess gateway = GatewayProcess.watched(config().stock(
                                        "httpclient",
                                        "{pool.type: disabled, ssl.use-insecure-trust-manager: true,"
                                                + "proxy: {host: 127.0.0.1, port: " + proxy.port()
                                                + ", non-proxy-hosts-pattern: '127.*'}}"))
                        .ready()) {
            assertThat(gateway.http().statuses(2, "/secure")).containsOnly(200);
            assertThat(gateway.http().statuses(3, "/plain")).containsOnly(200);
            assertThat(tunnels).containsExactly("localhost:" + secure.port(), "localhost:" + secure.port());
            assertThat(connectionsUsed("/plain")).isEqualTo(3);
        }
    }

    private long connectionsUsed(String path) {
        return plain.received(path).stream()
                .map(Upstream.Received::peerPort)
                .distinct()
                .count();
    }
}
