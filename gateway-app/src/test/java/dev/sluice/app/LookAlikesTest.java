package dev.sluice.app;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.config.ConfigFile;
import dev.sluice.app.config.OfflineGateway;
import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.engine.limit.Limit;
import dev.sluice.engine.request.Client;
import dev.sluice.engine.request.Rejection;
import dev.sluice.engine.request.RequestPaths;
import dev.sluice.filters.request.DetachedRequest;
import dev.sluice.filters.request.ExchangeView;
import dev.sluice.filters.routing.RouteLimits;
import dev.sluice.filters.routing.RouteTable;
import io.netty.channel.DefaultEventLoop;
import io.netty.channel.EventLoop;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.codec.ServerCodecConfigurer;
import org.springframework.http.server.reactive.ServerHttpResponse;
import reactor.core.publisher.Flux;

/** Which routes' limits a request meets, however it is spelt. */
class LookAlikesTest {
    private static final long SEED = Long.getLong("seed", 1);
    private static final List<Route> ROUTES = new OfflineGateway(new ConfigFile(
                    GatewayProcess.write(new Config("http://127.0.0.1:1")
                            .rawRoute(route("health", "Path=/api/health", ""))
                            .rawRoute(route("one-segment", "'Path=/api/{any}'", ""))
                            .rawRoute(route("login", "Path=/api/v1/login", "'RateLimit=1/h,path'"))
                            .rawRoute(route("reset", "'Path=/users/{id}/resetPassword'", "RateLimit=1/h"))
                            .rawRoute(route("get", "Path=/files/**, Method=GET", "RateLimit=1/h"))
                            .rawRoute(route("head", "Path=/files/**, Method=HEAD", ""))
                            .rawRoute(route("beta", "Path=/beta, Query=on", "RateLimit=1/h"))
                            .rawRoute(route("object", "'Path=/bucket/{key}'", ""))
                            .rawRoute(route("buckets", "Path=/bucket/**", "RateLimit=1/h"))
                            .rawRoute(route("rest", "", ""))),
                    List.of()))
            .routes();
    private static final RouteTable TABLE = new RouteTable(ROUTES, "");
    private static final ServerCodecConfigurer CODECS = ServerCodecConfigurer.create();
    private static final EventLoop LOOP = new DefaultEventLoop();
    private static final ServerHttpResponse NO_RESPONSE = (ServerHttpResponse) Proxy.newProxyInstance(
            LookAlikesTest.class.getClassLoader(),
            new Class<?>[] {ServerHttpResponse.class},
            (self, method, args) -> null);

    private static String route(String id, String predicates, String filters) {
        return "id: %s, uri: '${upstream}', predicates: [%s], filters: [%s]".formatted(id, predicates, filters);
    }

    @ParameterizedTest
    @CsvSource({
        "GET, /api/v1%2Flogin, one-segment login",
        "GET, /users/7/resetpassword, rest reset",
        "GET, /api/HEALTH, one-segment",
        "HEAD, /files/a, head",
        "GET, /BETA, rest",
        "GET, /BETA?on=1, rest beta",
        "GET, /bucket/a%2Fb, object",
        "GET, /elsewhere/api%2Fv1%2Flogin, rest"
    })
    void aRequestMeetsItsOwnRouteAndOnlyThoseThatItMissesBySpelling(String method, String target, String routes) {
        assertThat(routesMet(exchange(method, target))).containsExactly(routes.split(" "));
    }

    @Test
    void everyRandomSpellingMeetsTheLimitUnderTheSameKeyOrIsRefused() {
        Random random = new Random(SEED);
        Limit limit = RouteLimits.limitsOf(ROUTES.get(2)).findFirst().orElseThrow();
        Object counter = limit.key().read(exchange("GET", "/api/v1/login")).counter();
        int refused = 0;
        for (int i = 0; i < 3000; i++) {
            String path = respell(random, "api", "v1", "login");
            try {
                ExchangeView exchange = exchange("GET", path);
                assertThat(routesMet(exchange)).as("seed %d: %s", SEED, path).contains("login");
                assertThat(limit.key().read(exchange).counter())
                        .as("seed %d: %s", SEED, path)
                        .isEqualTo(counter);
            } catch (Rejection hidden) {
                refused++;
            }
        }
        assertThat(refused).isLessThan(300);
    }

    @Test
    void noRandomSpellingOfAnotherPathMeetsTheLimit() {
        Random random = new Random(SEED);
        for (int i = 0; i < 1000; i++) {
            String path = respell(random, "api", "v1", "logins");
            assertThat(routesMet(exchange("GET", path)))
                    .as("seed %d: %s", SEED, path)
                    .doesNotContain("login");
        }
    }

    /** Only the last segment gets a parameter, since servers disagree on whether one ends at an encoded slash. */
    private static String respell(Random random, String... segments) {
        StringBuilder path = new StringBuilder();
        for (String segment : segments) {
            path.append(path.isEmpty() ? "/" : pick(random, "/", "/", "//", "/./", "%2F", "%2f%2F", "%5C", "%252F"));
            for (char letter : segment.toCharArray()) {
                char cased = random.nextInt(4) == 0 ? Character.toUpperCase(letter) : letter;
                path.append(pick(random, "%c", "%c", "%c", "%%%02X", "%%25%02x").formatted((int) cased));
            }
            path.append(pick(random, "", "", "", ".", "%20", "%09", "%2e"));
        }
        return path + pick(random, "", "", "/", "%2F", ";a=b", "%3Ba", "%23x", "%3Fx=/y", "%00.png");
    }

    private static String pick(Random random, String... choices) {
        return choices[random.nextInt(choices.length)];
    }

    private static List<String> routesMet(ExchangeView exchange) {
        String taken = TABLE.find(exchange).block().getId();
        List<String> ids = new ArrayList<>(List.of(taken));
        TABLE.lookAlikes()
                .find(exchange, taken)
                .forEach(match -> ids.add(match.route().getId()));
        return ids;
    }

    private static ExchangeView exchange(String method, String target) {
        InetAddress client = InetAddress.getLoopbackAddress();
        URI uri = RequestPaths.normalize(URI.create("http://localhost" + target));
        return new DetachedRequest(
                        HttpMethod.valueOf(method),
                        uri,
                        new HttpHeaders(),
                        new Client(client, false, client, 64),
                        Flux.empty())
                .begin(NO_RESPONSE, CODECS, null, LOOP);
    }
}
