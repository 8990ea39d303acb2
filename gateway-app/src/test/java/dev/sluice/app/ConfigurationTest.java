package dev.sluice.app;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.app.config.ConfigFile;
import dev.sluice.app.config.OfflineGateway;
import dev.sluice.app.config.StartFailures;
import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Jwts;
import dev.sluice.core.quota.Rate;
import dev.sluice.core.quota.TokenBucket;
import dev.sluice.core.store.Rule;
import dev.sluice.engine.limit.Limit;
import dev.sluice.filters.limit.LimitFilter;
import dev.sluice.filters.route.ConfiguredRoutes;
import dev.sluice.filters.routing.RouteLimits;
import dev.sluice.redis.fixture.Processes;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.cloud.gateway.route.Route;

/** Files as people write them. Each one in broken/ has its exact message beside it. */
class ConfigurationTest {
    private static final String CLEAN = """
            spring.cloud.gateway.server.webflux.routes:
              - id: café
                uri: http://127.0.0.1:1
                predicates:
                  - Path=/a
                filters:
                  - name: RateLimit
                    args: {rate: 10/s, max-wait: 2s, algorithm: token-bucket, key: 'header:X-Key'}
            """;

    static Stream<Path> brokenFiles() throws IOException {
        return files(Path.of("src/test/resources/broken"), ".yml");
    }

    @ParameterizedTest
    @MethodSource("brokenFiles")
    void aBrokenFileGetsAllItsProblemsWithTheirLines(Path file) throws IOException {
        String expected = Files.readString(Path.of(file.toString().replace(".yml", ".txt")))
                .strip();
        assertThatThrownBy(() -> routes(file))
                .extracting(StartFailures::describe)
                .isEqualTo(expected);
    }

    static Stream<Named<byte[]>> spellings() {
        Map<String, String> texts = Map.of(
                "byte-order mark", "\uFEFF" + CLEAN,
                "CRLF", CLEAN.replace("\n", "\r\n"),
                "camel case", CLEAN.replace("max-wait", "maxWait").replace("token-bucket", "tokenBucket"),
                "other cases",
                        CLEAN.replace("RateLimit", "rate-limit")
                                .replace("10/s", "10 Per Second")
                                .replace("token-bucket", "TOKEN_BUCKET")
                                .replace("X-Key", "x-key")
                                .replace("Path", "path")
                                .replace("2s", "2000 ms"),
                "nested keys",
                        "spring:\n  cloud.gateway:\n    server:\n      webflux:\n"
                                + CLEAN.replace("spring.cloud.gateway.server.webflux.", "")
                                        .indent(8),
                "anchors", "x-usual: &usual {rate: 10/s, max-wait: 9s}\n" + CLEAN.replace("rate: 10/s,", "<<: *usual,"),
                "placeholders",
                        "limits.rate: 10/s\n"
                                + CLEAN.replace("10/s,", "'${limits.rate}',").replace("2s", "'${UNSET_WAIT:2s}'"),
                "profiles",
                        "spring.profiles.active: live\n" + CLEAN.replace("10/s", "1/s")
                                + "---\nspring.config.activate.on-profile: live\n" + CLEAN);
        return Stream.concat(
                texts.entrySet().stream()
                        .map(text -> Named.of(text.getKey(), text.getValue().getBytes(UTF_8))),
                Stream.of(Named.of("UTF-16", CLEAN.getBytes(StandardCharsets.UTF_16))));
    }

    @ParameterizedTest
    @MethodSource("spellings")
    void everyOrdinarySpellingGivesTheSameLimit(byte[] text) throws IOException {
        Route route = routes(Files.write(Processes.scratchFolder().resolve("gateway"), text))
                .get(0);
        Limit limit = RouteLimits.limitsOf(route).findFirst().orElseThrow();
        assertThat(route.getId()).isEqualTo("café");
        assertThat(limit.name()).isEqualTo("header-x-key-token-bucket-1s");
        assertThat(limit.rules().base())
                .isEqualTo(Rule.of(new TokenBucket(Rate.parse("10/s"), 10)).withMaxWait(2_000_000));
    }

    @Test
    void defaultLimitsJoinARoutesOwnAcrossOtherDefaultFilters() {
        Config config = new Config("http://127.0.0.1:1")
                .stock("default-filters", "[RateLimit=9/s, 'AddRequestHeader=A,b']")
                .route("a", "RateLimit=1/s", "RateLimit=2/min", "StripPrefix=1", "RateLimit=3/h");
        assertThat(ConfiguredRoutes.filtersOf(
                        routes(GatewayProcess.write(config)).get(0), LimitFilter.class))
                .map(Object::toString)
                .containsExactly(
                        "Limits[default-ip-sliding-window-1s, ip-sliding-window-1s, ip-sliding-window-1min]",
                        "Limits[ip-sliding-window-1h]");
    }

    /** A change to either name would silently reset every counter that users have in Redis. */
    @Test
    void countersKeepTheirIdentityFromReleaseToRelease() {
        Limit limit = RouteLimits.limitsOf(routes(GatewayProcess.write(CLEAN)).get(0))
                .findFirst()
                .orElseThrow();
        assertThat(limit.key()
                        .key(part -> "alice", () -> "")
                        .counter()
                        .under(limit.identity())
                        .toHex())
                .isEqualTo("0001c844c8af651807e4796d2eab4f59");
    }

    static Stream<Named<String>> shippedYaml() throws IOException {
        List<Named<String>> all = new ArrayList<>();
        for (Path file : files(GatewayProcess.ROOT.resolve("examples"), ".yml").toList()) {
            all.add(Named.of(file.getFileName().toString(), Files.readString(file)));
        }
        for (Path page : Stream.concat(
                        files(GatewayProcess.ROOT.resolve("docs"), ".md"),
                        Stream.of(GatewayProcess.ROOT.resolve("README.md")))
                .toList()) {
            Pattern.compile("(?s)```yaml\n(.*?)```")
                    .matcher(Files.readString(page))
                    .results()
                    .forEach(block -> all.add(Named.of(page.getFileName().toString(), wholeFile(block.group(1)))));
        }
        return all.stream();
    }

    @ParameterizedTest
    @MethodSource("shippedYaml")
    void everyExampleAndEveryBlockInTheManualLoads(String yaml) {
        assertThat(routes(
                        GatewayProcess.write(yaml),
                        "--JWT_SECRET=" + Jwts.SECRET,
                        "--ADMIN_TOKEN=token",
                        "--QUEUE_SECRET=" + Jwts.SECRET,
                        "--OLD_QUEUE_SECRET=old-" + Jwts.SECRET,
                        "--REDIS_PASSWORD=secret"))
                .isNotEmpty();
    }

    /** The manual shows a route's filters, or settings, without the rest of the file. */
    private static String wholeFile(String block) {
        String route = "spring.cloud.gateway.server.webflux.routes:\n  - id: example\n    uri: http://service\n";
        if (block.startsWith("filters:")) {
            return "sluice.user.jwt.secret: ${JWT_SECRET}\n" + route + block.indent(4);
        }
        return block.contains("routes:") ? block : block + route;
    }

    private static List<Route> routes(Path file, String... properties) {
        return new OfflineGateway(new ConfigFile(file, List.of(properties))).routes();
    }

    private static Stream<Path> files(Path folder, String ending) throws IOException {
        try (Stream<Path> all = Files.list(folder)) {
            return all.filter(file -> file.toString().endsWith(ending)).sorted().toList().stream();
        }
    }
}
