package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Http;
import dev.sluice.app.fixture.Http.Response;
import dev.sluice.app.fixture.ProxyProcess;
import dev.sluice.app.fixture.Upstream;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The files in examples/decision-mode, behind real nginx and real Traefik. */
@Tag("patient")
class DecisionIT {
    private static final String EXAMPLES = "examples/decision-mode/";

    @Test
    void nginxAsksBeforeItForwards() {
        try (Upstream service = new Upstream("service");
                GatewayProcess sluice = sluice("--sluice.decide.refusal-status=403");
                ProxyProcess nginx =
                        ProxyProcess.nginx(EXAMPLES + "nginx.conf", "127.0.0.1:8000", addresses(sluice, service))) {
            assertLimitsHold(nginx.http(), service);
            assertThat(nginx.http().get("/api/orders", "X-Api-Key", "new").header("RateLimit"))
                    .contains(";r=9;");
            assertOddQuestionsAreNotAdmitted(sluice.http());
            assertNothingPassesWithout(sluice, nginx.http());
        }
    }

    @Test
    @Tag("traefik")
    void traefikAsksBeforeItForwards() {
        try (Upstream service = new Upstream("service");
                GatewayProcess sluice = sluice();
                ProxyProcess traefik =
                        ProxyProcess.traefik(EXAMPLES + "traefik-routes.yml", addresses(sluice, service))) {
            assertLimitsHold(traefik.http(), service);
            assertThat(traefik.http().send("POST", "/login", "").body()).contains("violated-policies");
            assertNothingPassesWithout(sluice, traefik.http());
        }
    }

    @Test
    void aProxyThatIsNotTrustedIsToldWhichSettingItLacks() {
        try (GatewayProcess sluice = sluice("--sluice.trusted-proxies=10.0.0.0/8")) {
            Response answer = sluice.http().get("/", "X-Forwarded-Uri", "/login");

            assertThat(answer.status()).isEqualTo(403);
            assertThat(List.of(answer.body(), sluice.log()))
                    .allSatisfy(text -> assertThat(text).contains("sluice.trusted-proxies", "127.0.0.1"));
        }
    }

    private static void assertOddQuestionsAreNotAdmitted(Http sluice) {
        Stream.of("/login#x", "/login?a#x", "http://other/login", "/%u006cogin", "/login\\", "/login/.%zz/..")
                .forEach(target -> assertThat(
                                sluice.raw("GET /", "X-Forwarded-Method: post", "X-Forwarded-Uri: " + target))
                        .as(target)
                        .startsWith("HTTP/1.1 403"));
        assertThat(sluice.raw("GET /", "X-Forwarded-Uri: /api/../free")).contains("RateLimit-Policy");
        assertThat(sluice.raw("GET /", "X-Forwarded-Uri: /free", "X-Forwarded-Uri: /login"))
                .startsWith("HTTP/1.1 400");
    }

    private static GatewayProcess sluice(String... properties) {
        return GatewayProcess.launch(
                        GatewayProcess.jar("-Dsluice.drain-delay=0s"),
                        GatewayProcess.ROOT.resolve(EXAMPLES + "gateway.yml"),
                        properties)
                .ready();
    }

    private static Map<String, String> addresses(GatewayProcess sluice, Upstream service) {
        return Map.of("127.0.0.1:8080", "127.0.0.1:" + sluice.port(), "127.0.0.1:9000", "127.0.0.1:" + service.port());
    }

    private static void assertLimitsHold(Http proxy, Upstream service) {
        assertThat(IntStream.range(0, 6)
                        .mapToObj(i -> proxy.send("POST", "/login", "try " + i).status()))
                .containsExactly(200, 200, 200, 200, 200, 429);
        assertThat(service.received("/login"))
                .extracting(Upstream.Received::text)
                .containsExactly("try 0", "try 1", "try 2", "try 3", "try 4");
        assertRefusalsCannotBeDodged(proxy);

        assertThat(proxy.get("/login").body()).as("no route has this method").isEqualTo("service");
        assertThat(proxy.statuses(12, "/unlisted")).containsOnly(200);
        assertThat(proxy.get("/unlisted", "Do-Status", "403").status())
                .as("the service's own refusal")
                .isEqualTo(403);

        assertThat(Http.count(proxy.burst(15, "/api/orders", "X-Api-Key", "one"), 200))
                .isEqualTo(10);
        assertThat(proxy.get("/api/orders", "X-Api-Key", "other").status()).isEqualTo(200);
    }

    private static void assertRefusalsCannotBeDodged(Http proxy) {
        Response refusal = proxy.send("POST", "/login", "");
        assertThat(Integer.parseInt(refusal.header("Retry-After"))).isBetween(1, 61);
        assertThat(refusal.header("RateLimit-Policy")).contains(";q=5;w=60");
        assertThat(refusal.header("Content-Type")).isEqualTo("application/problem+json");
        assertThat(refusal.body()).contains("#quota-exceeded", "\"status\":429");

        Map.of("X-Forwarded-For", "192.0.2.1", "X-Forwarded-Method", "GET", "X-Forwarded-Uri", "/unlisted")
                .forEach((header, claim) -> assertThat(
                                proxy.send("POST", "/login", "", header, claim).status())
                        .as(header)
                        .isEqualTo(429));
        Stream.of("/login/", "//login", "/api/../login", "/%6Cogin", "/login?a=|", "/LOGIN", "/login%2F", "/login.")
                .forEach(target -> assertThat(proxy.raw("POST " + target, "Content-Length: 0"))
                        .as(target)
                        .startsWith("HTTP/1.1 429"));
    }

    private static void assertNothingPassesWithout(GatewayProcess sluice, Http proxy) {
        sluice.close();
        assertThat(proxy.get("/unlisted").status()).isEqualTo(500);
    }
}
