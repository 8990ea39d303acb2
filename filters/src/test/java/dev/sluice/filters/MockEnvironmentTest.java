package dev.sluice.filters;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.context.ApplicationContext;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;
import org.springframework.test.web.reactive.server.WebTestClient;
import org.springframework.test.web.reactive.server.WebTestClient.ResponseSpec;
import reactor.core.publisher.Flux;
import reactor.netty.DisposableServer;
import reactor.netty.http.server.HttpServer;

/** A host's test with no server, whose client is bound to the context. */
@SpringBootTest(classes = MockEnvironmentTest.Host.class, properties = "spring.config.name=mock-host")
class MockEnvironmentTest {
    private static final AtomicInteger FAILURES_TO_COME = new AtomicInteger();

    /** Answers with the target, two headers and the body that it got. */
    private static final DisposableServer UPSTREAM = HttpServer.create()
            .host("127.0.0.1")
            .handle((request, response) -> request.receive()
                    .aggregate()
                    .asString()
                    .defaultIfEmpty("")
                    .flatMap(body -> response.status(
                                    FAILURES_TO_COME.getAndUpdate(n -> Math.max(0, n - 1)) > 0 ? 500 : 200)
                            .header("X-Got-Real-IP", request.requestHeaders().get("X-Real-IP", "none"))
                            .sendString(Flux.just(request.uri(), body))
                            .then()))
            .bindNow();

    private WebTestClient client;

    @SpringBootConfiguration
    @EnableAutoConfiguration
    static class Host {}

    @DynamicPropertySource
    static void upstream(DynamicPropertyRegistry properties) {
        properties.add("upstream", () -> "http://127.0.0.1:" + UPSTREAM.port());
    }

    @BeforeEach
    void bind(ApplicationContext context) {
        client = WebTestClient.bindToApplicationContext(context)
                .configureClient()
                .responseTimeout(Duration.ofSeconds(30))
                .build();
    }

    @AfterAll
    static void stop() {
        UPSTREAM.disposeNow();
    }

    private ResponseSpec get(String path) {
        return client.get().uri(path).exchange();
    }

    private ResponseSpec getFrom(String address) {
        return client.get().uri("/limited").header("X-Forwarded-For", address).exchange();
    }

    @Test
    void aLimitCountsEachClientAndSendsItsHeaders() {
        getFrom("192.0.2.1").expectStatus().isOk().expectHeader().valueEquals("X-RateLimit-Remaining", "0");
        getFrom("192.0.2.1")
                .expectStatus()
                .isEqualTo(429)
                .expectHeader()
                .exists("Retry-After")
                .expectHeader()
                .exists("RateLimit");
        getFrom("192.0.2.2").expectBody(String.class).isEqualTo("hello");
    }

    @Test
    void thePathIsNormalisedAndAnUnprovenHeaderRemoved() {
        client.get()
                .uri("/plain/a/../b")
                .header("X-Real-IP", "192.0.2.9")
                .exchange()
                .expectHeader()
                .valueEquals("X-Got-Real-IP", "none")
                .expectBody(String.class)
                .isEqualTo("/plain/b");
        get("/plain/..;/b").expectStatus().isBadRequest();
    }

    @Test
    void aStaleResponseStandsIn() {
        get("/stale").expectStatus().isOk().expectHeader().doesNotExist("Age");
        FAILURES_TO_COME.set(1);
        get("/stale")
                .expectStatus()
                .isOk()
                .expectHeader()
                .exists("Age")
                .expectBody(String.class)
                .isEqualTo("/stale");
    }

    @Test
    void aSlotIsFreedThoughTheTestReadsNoBody() {
        get("/slot").expectStatus().isOk();
        await().untilAsserted(() -> get("/slot").expectStatus().isOk());
    }

    @Test
    void aThrottledBodyArrivesWhole() {
        get("/throttled").expectBody(String.class).isEqualTo("/throttled");
    }

    @Test
    void aStreamedBodyIsSentAgain() {
        FAILURES_TO_COME.set(1);
        client.post()
                .uri("/retried")
                .body(Flux.just("-a", "-b"), String.class)
                .exchange()
                .expectStatus()
                .isOk()
                .expectBody(String.class)
                .isEqualTo("/retried-a-b");
        assertThat(FAILURES_TO_COME).hasValue(0);
    }
}
