package dev.sluice.app;

import static dev.sluice.app.fixture.Config.rateLimit;
import static dev.sluice.app.fixture.ScriptedUpstream.SILENCE;
import static dev.sluice.app.fixture.ScriptedUpstream.status;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.Crowd;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http.Response;
import dev.sluice.app.fixture.Jwts;
import dev.sluice.app.fixture.ScriptedUpstream;
import dev.sluice.app.fixture.Upstream;
import dev.sluice.app.fixture.Upstream.Received;
import dev.sluice.redis.fixture.RedisProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** A request that got a 202 arrives as it was meant, whatever its upstream answers and whatever is reloaded. */
@Tag("patient")
class QueueDeliveryIT {
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    /** A rate of 0 queues every request, and holds it until a reload. */
    private static final String HOLDING = rateLimit("name: q, key: route, rate: 0/s, on-limit: {enqueue: true}");

    private static final String FLOWING = HOLDING.replace("0/s", "100/s");
    private static final String BY_KEY = "key: 'header:Key', burst: 1, on-limit: {enqueue: true}, rate: ";

    private static final RedisProcess REDIS = RedisProcess.redis("appendonly yes");
    private static final Upstream UPSTREAM = new Upstream("made");
    private static final ScriptedUpstream SCRIPTED = new ScriptedUpstream();
    private static final GatewayProcess NODE =
            GatewayProcess.watched(config().route("unlimited", "StripPrefix=1", HOLDING)
                    .route("earlier", "StripPrefix=1", HOLDING)
                    .route("later", HOLDING, "StripPrefix=1")
                    .route("rewritten", "PrefixPath=/v1", "AddRequestHeader=Via-Filter,old", HOLDING)
                    .route("moved", "StripPrefix=1", HOLDING)
                    .route("stricter", HOLDING)
                    .route("narrowed", "StripPrefix=1", HOLDING)
                    .route("closed", HOLDING)
                    .route("small", HOLDING)
                    .rawRoute(byVariable("id", HOLDING))
                    .route("removed", HOLDING));

    private static String byVariable(String name, String limit) {
        return "id: renamed, uri: '${upstream}', predicates: ['Path=/renamed/of/{%s}'], filters: [%s, 'SetPath=/of/{%1$s}']"
                .formatted(name, limit);
    }

    private static Config config() {
        return new Config(UPSTREAM.url())
                .set("spring.data.redis.url", REDIS.url())
                .set("sluice.queue.secret", "a-secret-of-enough-length-for-the-queue")
                .set("sluice.user.jwt.secret", Jwts.SECRET)
                .route("users", HOLDING.replace("route", "user"))
                .route("held", HOLDING)
                .route(
                        "filtered",
                        "RemoveResponseHeader=Location",
                        rateLimit(BY_KEY + "1/2s"),
                        "RemoveJsonAttributesResponseBody=secret")
                .route("keyed", rateLimit(BY_KEY + "1/2s"))
                .route("crowded", rateLimit(BY_KEY + "1/s"))
                .route("pair", rateLimit("key: 'header:A+header:B', rate: 1/3s, burst: 1, on-limit: {enqueue: true}"))
                .route("wide", rateLimit("key: route, rate: 50/s, burst: 1, on-limit: {enqueue: true, parallel: 8}"))
                .routeTo("inner", "forward:/plain/inner", rateLimit(BY_KEY + "1/2s"))
                .route("plain")
                .rawRoute(
                        "id: trickled, uri: '${upstream}', predicates: [Path=/trickled/**], filters: [%s], metadata: %s"
                                .formatted(rateLimit(BY_KEY + "1/5s"), "{read-timeout: 700}"))
                .routeTo(
                        "resumed",
                        SCRIPTED.url(),
                        rateLimit(BY_KEY + "1/s"),
                        Config.breaker("resumeWithoutError: true"))
                .rawRoute("id: scripted, uri: '%s', predicates: [Path=/scripted/**], filters: [%s], metadata: %s"
                        .formatted(SCRIPTED.url(), rateLimit(BY_KEY + "1/s"), "{response-timeout: 1500}"));
    }

    @BeforeAll
    static void ready() {
        NODE.ready();
    }

    @AfterAll
    static void stop() {
        try (REDIS;
                UPSTREAM;
                SCRIPTED;
                NODE) {
            assertThat(NODE.process().isAlive()).isTrue();
        }
    }

    private static Response post(String path, String body, String... headers) {
        return NODE.http().send("POST", path, body, headers);
    }

    /** Uses up the key's room first, so that the request is queued. */
    private static Response queued(String path, String... headers) {
        String[] all = Stream.concat(Stream.of("Key", path), Stream.of(headers)).toArray(String[]::new);
        NODE.http().get(path + "-before", all);
        Response answer = post(path, "order", all);
        assertThat(answer.status()).as(answer.body()).isEqualTo(202);
        return answer;
    }

    private static JsonNode outcome(Response accepted) {
        assertThat(accepted.status()).as(accepted.body()).isEqualTo(202);
        return await().atMost(PATIENCE)
                .until(
                        () -> NODE.http().get(accepted.header("Location")).json(),
                        now -> !now.path("state").asString().equals("queued"));
    }

    private static Received only(String path) {
        return await().atMost(PATIENCE)
                .until(() -> UPSTREAM.received(path), received -> received.size() == 1)
                .get(0);
    }

    @Test
    void eachFilterAppliesOnceWhateverIsReloaded() throws IOException {
        List<Response> accepted = Stream.of(
                        "unlimited",
                        "earlier",
                        "later",
                        "rewritten",
                        "moved",
                        "narrowed",
                        "renamed",
                        "stricter",
                        "stricter")
                .map(route -> post("/" + route + "/of/" + route, route))
                .toList();
        Response orphan = post("/removed/1", "orphan");
        Response unsent = post("/closed/1", "kept");
        Response tooLarge = post("/small/1", "three");
        Config changed = config().route("unlimited", "StripPrefix=1")
                .route("earlier", FLOWING, "StripPrefix=1")
                .route("later", "StripPrefix=1", FLOWING)
                .route("rewritten", "RewritePath=/(?<all>.*), /v1/$\\{all}", "AddRequestHeader=Via-Filter,new", FLOWING)
                .rawRoute("id: moved, uri: '${upstream}', predicates: [Path=/v2/moved/**], filters: [StripPrefix=2, "
                        + FLOWING + "]")
                .rawRoute(
                        "id: narrowed, uri: '${upstream}', predicates: [Path=/v2/narrowed/**], filters: ['AddRequestHeader=X-New,1', StripPrefix=1, "
                                + FLOWING + "]")
                .rawRoute(byVariable("name", FLOWING))
                .route("closed", FLOWING, "Respond=200,maintenance")
                .route("small", FLOWING, Config.filter("RequestSize", "maxSize: 2B"))
                .route("stricter", "RateLimit=1/day", FLOWING);
        Files.move(GatewayProcess.write(changed), NODE.file(), StandardCopyOption.ATOMIC_MOVE);

        assertThat(accepted).allMatch(each -> outcome(each).path("status").asInt() == 200);
        assertThat(UPSTREAM.received("/of/"))
                .extracting(Received::target)
                .containsExactlyInAnyOrder(
                        "/of/unlimited", "/of/earlier", "/of/later", "/of/moved", "/of/narrowed", "/of/renamed");
        assertThat(outcome(tooLarge).path("reason").asString()).contains("413");
        await().until(() -> NODE.admin().get("/actuator/queues").body().contains("answers with Respond"));
        assertThat(NODE.http().get(unsent.header("Location")).body()).contains("queued");
        NODE.admin().send("DELETE", "/actuator/queues/routes/closed", "");
        assertThat(only("/of/unlimited").headers().get("X-Forwarded-Prefix")).isEqualTo("/unlimited");
        assertThat(only("/v1/rewritten/of/rewritten").headers().getAll("Via-Filter"))
                .containsExactly("new");

        assertThat(NODE.admin()
                        .send("DELETE", "/actuator/queues/routes/removed", "")
                        .body())
                .contains("\"moved\":1");
        assertThat(outcome(orphan).path("reason").asString()).contains("operator");
        assertThat(NODE.admin()
                        .send("DELETE", "/actuator/queues/routes/removed", "")
                        .status())
                .isEqualTo(404);
    }

    @Test
    void severalRequestsOfAKeyAreInFlightAndOneThatFailsHoldsUpNoOther() {
        UPSTREAM.takeMostInFlight();
        NODE.http().get("/wide/first");
        List<Response> answers = IntStream.range(0, 60)
                .mapToObj(i ->
                        post("/wide/n", "" + i, "Do-Delay", i < 5 ? "0" : "400", "Do-Status", i == 9 ? "408" : "201"))
                .toList();
        assertThat(outcome(answers.get(59)).path("status").asInt()).isEqualTo(201);
        assertThat(UPSTREAM.takeMostInFlight()).isBetween(7, 8);
        List<Integer> order = UPSTREAM.received("/wide/n").stream()
                .map(each -> Integer.valueOf(each.text()))
                .distinct()
                .toList();
        // They start in order, but race on their own connections.
        assertThat(IntStream.range(0, 60)).allMatch(i -> Math.abs(order.get(i) - i) < 3);
        assertThat(NODE.http().get(answers.get(9).header("Location")).body()).contains("queued");
        NODE.admin().send("DELETE", "/actuator/queues/routes/wide", "");
    }

    @Test
    void anAnswerThatAsksForAnotherTryGetsOneWhenItSays() {
        Map<String, List<String>> scripts = Map.of(
                "/scripted/working",
                List.of(SILENCE, status(409)),
                "/scripted/timeout",
                List.of(status(408)),
                "/resumed/broken",
                List.of("no HTTP\r\n\r\n"),
                "/scripted/early",
                List.of(status(425)),
                "/scripted/busy",
                List.of(status(503, "Retry-After: 4")),
                "/scripted/away",
                Collections.nCopies(6, status(503, "Retry-After: 1")),
                "/scripted/cut",
                List.of("HTTP/1.1 200 OK\r\nContent-Length: 1000\r\n\r\nabc"));
        scripts.forEach((path, answers) -> SCRIPTED.script(path, answers.toArray(String[]::new)));
        List<Response> accepted =
                scripts.keySet().stream().map(path -> queued(path)).toList();
        await().atMost(PATIENCE)
                .until(() -> NODE.admin().get("/actuator/queues").body().contains("The upstream answered 503"));

        assertThat(accepted)
                .extracting(each -> outcome(each).path("status").asInt() + " "
                        + outcome(each).path("body").asString())
                .containsOnly("200 ok");
        scripts.forEach((path, answers) -> assertThat(SCRIPTED.arrivals(path)).hasSize(answers.size() + 1));
        List<Long> busy = SCRIPTED.arrivals("/scripted/busy");
        assertThat(Duration.ofNanos(busy.get(1) - busy.get(0))).isGreaterThanOrEqualTo(Duration.ofSeconds(4));
    }

    @Test
    void aHeaderInTwoSpellingsArrivesOnceAndTheOutcomeHasTheLocation() {
        NODE.http().get("/keyed/first", "Key", "twice");
        String answer = NODE.http()
                .raw("POST /keyed/twice", "Key: twice", "X-A: 1", "x-a: 2", "Do-Header: Location: /orders/7");
        assertThat(only("/keyed/twice").headers().getAll("X-A")).containsExactly("1", "2");
        String address = answer.replaceFirst("(?is).*location: (\\S+).*", "$1");
        await().until(() -> NODE.http().get(address).body().contains("\"location\":\"/orders/7\""));
    }

    @Test
    void aRenewedTokenFindsItsRequestAgainButTheSameSubjectOfAnotherOrganisationDoesNot() {
        BinaryOperator<String> address = (organisation, tokenId) -> {
            String[] token =
                    Jwts.bearer(Jwts.claims("1").claim("org", organisation).jwtID(tokenId), Jwts.SECRET);
            return post("/users/1", "order", token[0], token[1], "Idempotency-Key", "one")
                    .header("Location");
        };
        assertThat(address.apply("a", "first"))
                .isEqualTo(address.apply("a", "renewed"))
                .isNotEqualTo(address.apply("b", "first"));
        NODE.admin().send("DELETE", "/actuator/queues/routes/users", "");
    }

    @Test
    void theOutcomeShowsNothingThatAFilterRemovesFromAResponse() {
        JsonNode outcome = outcome(queued(
                "/filtered/1",
                "Do-Body",
                "{\"id\":1,\"secret\":2}",
                "Do-Header",
                "Content-Type: application/json",
                "Do-Header",
                "Location: /inner"));
        assertThat(outcome.path("body").asString()).isEqualTo("{\"id\":1}");
        assertThat(outcome.has("location")).isFalse();
    }

    @Test
    void anAnswerThatTricklesIsTruncated() {
        JsonNode outcome = outcome(queued("/trickled/1", "Do-Events", "20"));
        assertThat(List.of(
                        outcome.path("status").asInt(),
                        outcome.path("truncated").asBoolean()))
                .containsExactly(200, true);
    }

    @Test
    void aFirstConflictIsAnOutcomeAndExpiredCredentialsMakeADeadLetter() {
        Response soldOut = queued("/keyed/sold-out", "Do-Status", "409");
        Response expired = queued("/keyed/expired", "Do-Status", "401");
        assertThat(outcome(soldOut).path("status").asInt()).isEqualTo(409);
        assertThat(outcome(expired).path("state").asString()).isEqualTo("failed");
        assertThat(outcome(expired).path("reason").asString()).contains("401");
    }

    @Test
    void headersAboutTheCallersConnectionDoNotStopADelivery() {
        NODE.http().get("/keyed/before", "Key", "socket");
        assertThat(NODE.http()
                        .raw(
                                "POST /keyed/socket",
                                "Key: socket",
                                "Upgrade: websocket",
                                "Idempotency-Key: mine",
                                "Connection: Upgrade, Idempotency-Key",
                                "Content-Length: 0"))
                .startsWith("HTTP/1.1 202");
        assertThat(only("/keyed/socket").headers().get("Idempotency-Key")).isEqualTo("mine");
    }

    @Test
    void aRouteThatForwardsToAnotherDeliversThere() {
        assertThat(outcome(queued("/inner/x")).path("body").asString()).isEqualTo("made");
        assertThat(UPSTREAM.received("/plain/inner")).extracting(Received::text).contains("order");
    }

    @Test
    void anIdempotencyKeyIsOneCallersForOneRequest() {
        Function<String, Response> byCaller = key -> post("/held/1", "a", "Idempotency-Key", "1", "X-Api-Key", key);
        String first = byCaller.apply("alice").header("Location");
        assertThat(byCaller.apply("bob").header("Location")).isNotNull().isNotEqualTo(first);
        assertThat(post("/held/1", "a", "Idempotency-Key", "1", "X-Api-Key", "alice", "X-Request-Id", "2")
                        .header("Location"))
                .isEqualTo(first);
        assertThat(List.of(
                        post("/held/1", "b", "Idempotency-Key", "1", "X-Api-Key", "alice"),
                        post("/held/1?n=2", "a", "Idempotency-Key", "1", "X-Api-Key", "alice")))
                .allMatch(reused -> reused.status() == 422 && reused.header("Location") == null);
    }

    @Test
    void aKeyWithTwoMissingPartsIsDeliveredUnderItsOwnCounter() {
        post("/pair/first", "");
        post("/pair/second", "");
        assertThat(Duration.ofNanos(
                        only("/pair/second").nanos() - only("/pair/first").nanos()))
                .isGreaterThan(Duration.ofSeconds(2));
    }

    /** Each queue is busy for a minute, and a node has 256 workers. */
    @Test
    void busyQueuesTakeTurns() {
        Crowd.run(4, client -> {
            for (int key = client; key < 260; key += 4) {
                for (int order = 0; order < 5; order++) {
                    post("/crowded/" + key, "", "Key", "" + key, "Do-Delay", order == 0 ? "0" : "12000");
                }
            }
        });
        await().atMost(PATIENCE)
                .pollInterval(Duration.ofMillis(500))
                .until(() -> UPSTREAM.received("/crowded/").stream()
                                .filter(each -> each.headers().getInt("Do-Delay") > 0)
                                .map(Received::target)
                                .distinct()
                                .count()
                        == 260);
        NODE.admin().send("DELETE", "/actuator/queues/routes/crowded", "");
        await().atMost(PATIENCE).until(() -> UPSTREAM.inFlight() == 0);
    }
}
