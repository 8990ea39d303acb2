package dev.sluice.filters;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.filters.breaker.Breaker;
import dev.sluice.filters.config.GatewayKeys;
import dev.sluice.filters.routing.CurrentRoutes;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.cloud.gateway.config.GatewayProperties;
import org.springframework.cloud.gateway.event.RefreshRoutesEvent;
import org.springframework.cloud.gateway.filter.FilterDefinition;
import org.springframework.cloud.gateway.handler.predicate.PredicateDefinition;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.route.RouteDefinition;
import org.springframework.cloud.gateway.route.RouteDefinitionLocator;
import org.springframework.cloud.gateway.route.RouteLocator;
import org.springframework.cloud.gateway.route.builder.RouteLocatorBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.test.web.reactive.server.WebTestClient;
import org.springframework.test.web.reactive.server.WebTestClient.ResponseSpec;
import org.springframework.web.reactive.function.server.RouterFunction;
import org.springframework.web.reactive.function.server.RouterFunctions;
import org.springframework.web.reactive.function.server.ServerResponse;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** What a host application had before it took the starter: the Java DSL, refreshes and its own sources of routes. */
@ExtendWith(OutputCaptureExtension.class)
class HostTest {
    private static final List<RouteDefinition> DEFINITIONS = new CopyOnWriteArrayList<>();

    @TempDir
    private static Path folder;

    private static ConfigurableApplicationContext host;
    private static WebTestClient client;

    @EnableAutoConfiguration
    static class Host {
        @Bean
        RouteLocator javaRoutes(RouteLocatorBuilder routes) {
            return routes.routes()
                    .route(
                            "java-breaker",
                            route -> route.path("/java-breaker")
                                    .filters(filters -> filters.circuitBreaker(
                                                    breaker -> breaker.setFallbackUri("forward:/sorry"))
                                            .filter((exchange, chain) -> Mono.error(new IOException("down"))))
                                    .uri("no://op"))
                    .route(
                            "java-limit",
                            route -> route.path("/java-limit")
                                    .filters(filters -> filters.requestRateLimiter(
                                            limit -> limit.setKeyResolver(exchange -> Mono.just("all"))
                                                    .setRateLimiter(new Closed())))
                                    .uri("no://op"))
                    .build();
        }

        @Bean
        RouterFunction<ServerResponse> sorry() {
            return RouterFunctions.route()
                    .GET("/sorry", request -> ServerResponse.ok().bodyValue("sorry"))
                    .build();
        }

        @Bean
        RouteDefinitionLocator ownDefinitions() {
            return () -> Flux.fromIterable(DEFINITIONS);
        }
    }

    @BeforeAll
    static void start() throws IOException {
        write("RateLimit=10/h");
        host = SpringApplication.run(
                Host.class, "--server.port=0", "--spring.config.location=file:" + folder.resolve("host.yml"));
        client = WebTestClient.bindToServer()
                .baseUrl("http://127.0.0.1:" + host.getEnvironment().getProperty("local.server.port"))
                .responseTimeout(Duration.ofSeconds(30))
                .build();
    }

    @AfterAll
    static void stop() {
        host.close();
    }

    @BeforeEach
    void forgetDefinitions() {
        DEFINITIONS.clear();
        refreshRoutes();
    }

    private static void write(String limit) throws IOException {
        Files.writeString(
                folder.resolve("host.yml"), """
                server.address: 127.0.0.1
                logging.level.root: warn
                management.endpoints.web.exposure.include: refresh
                sluice.user.header: X-User
                sluice.trusted-proxies: [127.0.0.1]
                pin: a-secret-of-the-host
                %s: ['AddResponseHeader=X-Default,yes']
                %s:
                  - {id: file, uri: 'no://op', predicates: [Path=/file], filters: ['%s', 'Respond=200,ok']}
                  - id: stock-names
                    uri: no://op
                    predicates: [Path=/stock-names]
                    filters:
                      - CircuitBreaker
                      - {name: RequestRateLimiter, args: {redis-rate-limiter.replenishRate: 1}}
                      - Respond=200,ok
                  - {id: no-predicates, uri: 'no://op', order: 9, filters: ['Respond=404,none']}
                """.formatted(GatewayKeys.DEFAULT_FILTERS, GatewayKeys.ROUTES, limit));
    }

    private static void refreshWith(String limit) throws IOException {
        write(limit);
        client.post().uri("/actuator/refresh").exchange().expectStatus().isOk();
    }

    private static void refreshRoutes() {
        host.publishEvent(new RefreshRoutesEvent(host));
    }

    private static ResponseSpec get(String path) {
        return client.get().uri(path).exchange();
    }

    private static void expectLimit(String path, int limit) {
        await().untilAsserted(
                        () -> get(path).expectStatus().isOk().expectHeader().valueEquals("X-RateLimit-Limit", limit));
    }

    private static RouteDefinition define(String id, String rate) {
        FilterDefinition limit = new FilterDefinition();
        limit.setName("RateLimit");
        limit.addArg("name", "named");
        limit.addArg("rate", rate);
        RouteDefinition route = new RouteDefinition();
        route.setId(id);
        route.setUri(URI.create("no://op"));
        route.setPredicates(List.of(new PredicateDefinition("Path=/" + id)));
        route.setFilters(
                List.of(limit, new FilterDefinition("CircuitBreaker"), new FilterDefinition("Respond=200,ok")));
        return route;
    }

    private static RouteDefinition sharing(String id, String rate) {
        RouteDefinition route = define(id, rate);
        route.getFilters().get(0).addArg("shared", "true");
        return route;
    }

    private static Route route(String id) {
        return host.getBean(CurrentRoutes.class).table().byId(id).orElseThrow();
    }

    private static Set<Breaker> breakers() {
        return host.getBean(CurrentRoutes.class).table().breakers().keySet();
    }

    @Test
    void theJavaDslHasTheStockBreakerAndLimiter() {
        get("/java-breaker").expectBody(String.class).isEqualTo("sorry");
        get("/java-limit").expectStatus().isEqualTo(429).expectHeader().valueEquals("X-Closed", "all");
    }

    @Test
    void aFileHasSluicesOwnUnderTheSameNamesAndCountsByUser() {
        assertThat(breakers()).extracting(Breaker::name).contains("stock-names");
        client.get()
                .uri("/stock-names")
                .header("X-User", "ann")
                .exchange()
                .expectStatus()
                .isOk()
                .expectHeader()
                .exists("RateLimit");
        get("/stock-names").expectStatus().isForbidden();
    }

    @Test
    void aRefreshReloadsTheRoutesAndABadOneKeepsThem(CapturedOutput log) throws IOException {
        expectLimit("/file", 10);
        refreshWith("RateLimit=20/h");
        expectLimit("/file", 20);
        assertThat(host.getBean(GatewayProperties.class).getRoutes().get(0).getFilters())
                .contains(new FilterDefinition("RateLimit=20/h"));

        refreshWith("RateLimit=${pin}");
        assertThat(log).contains("the old routes stay", "route 'file'").doesNotContain("a-secret-of-the-host");
        expectLimit("/file", 20);
        refreshWith("=unreadable");
        expectLimit("/file", 20);

        refreshWith("RateLimit=10/h");
        expectLimit("/file", 10);
    }

    @Test
    void gatewayPropertiesListTheRoutesAndEachIsBuiltOnce() {
        GatewayProperties properties = host.getBean(GatewayProperties.class);
        assertThat(properties.getRoutes())
                .extracting(RouteDefinition::getId)
                .containsExactly("file", "stock-names", "no-predicates");
        assertThat(properties.getDefaultFilters())
                .containsExactly(new FilterDefinition("AddResponseHeader=X-Default,yes"));
        assertThat(host.getBean(RouteDefinitionLocator.class)
                        .getRouteDefinitions()
                        .toIterable())
                .containsAll(properties.getRoutes());
        assertThat(host.getBean(RouteLocator.class)
                        .getRoutes()
                        .map(Route::getId)
                        .toIterable())
                .containsExactlyInAnyOrder("file", "stock-names", "no-predicates", "java-breaker", "java-limit");
    }

    @Test
    void aRouteThatTheHostAddsToGatewayPropertiesServes() {
        List<RouteDefinition> routes = host.getBean(GatewayProperties.class).getRoutes();
        RouteDefinition added = define("added", "5/s");
        routes.add(added);
        refreshRoutes();
        routes.remove(added);
        expectLimit("/added", 5);
    }

    @Test
    void aDefinitionChangesItsRateAndKeepsItsBreakerAndItsNeighbour() {
        DEFINITIONS.addAll(List.of(define("changed", "10/s"), define("neighbour", "10/s")));
        refreshRoutes();
        expectLimit("/changed", 10);
        Set<Breaker> before = breakers();
        Route neighbour = route("neighbour");

        DEFINITIONS.set(0, define("changed", "20/s"));
        refreshRoutes();
        expectLimit("/changed", 20);

        DEFINITIONS.get(0).getFilters().get(0).addArg("rate", "30/s");
        refreshRoutes();
        expectLimit("/changed", 30);
        assertThat(breakers()).isEqualTo(before);
        assertThat(route("neighbour")).isSameAs(neighbour);
    }

    @Test
    void aDefinitionThatWasLeftOutIsTriedAgainWhenAnotherChanges(CapturedOutput log) {
        DEFINITIONS.add(sharing("serving", "10/s"));
        refreshRoutes();
        DEFINITIONS.add(0, sharing("early", "20/s"));
        refreshRoutes();
        refreshRoutes();
        expectLimit("/serving", 10);
        get("/early").expectStatus().isNotFound();
        assertThat(log).containsOnlyOnce("is shared with route 'serving'");

        DEFINITIONS.set(1, sharing("serving", "20/s"));
        refreshRoutes();
        expectLimit("/early", 20);
        expectLimit("/serving", 20);
    }
}
