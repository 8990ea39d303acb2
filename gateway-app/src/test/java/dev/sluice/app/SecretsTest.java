package dev.sluice.app;

import static dev.sluice.app.fixture.Config.rateLimit;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.app.config.ConfigFile;
import dev.sluice.app.config.OfflineGateway;
import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.GatewayProcess;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** A message about a bad file names the cause and holds no secret. Every secret here has "735173" in it. */
class SecretsTest {
    static Stream<Arguments> badFiles() {
        return Stream.of(
                Arguments.of(
                        file().route("a", rateLimit("rate: 1/s, exempt: ['${LONG}', '${LONG}']")),
                        "'${LONG}' is listed twice"),
                Arguments.of(
                        file().route("a", rateLimit("rate: 1/s, exempt: ['${SHORT}', '${SHORT}']")),
                        "'${SHORT}' is listed twice"),
                Arguments.of(file().route("a", rateLimit("rate: 1/s, exempt: '${LIST}'")), "'${LIST}' is listed twice"),
                Arguments.of(file().route("a", "RateLimit=${LONG}"), "RateLimit: rate:"),
                Arguments.of(file().route("a", "SetStatus=${LONG}"), "SetStatus"),
                Arguments.of(file().routeTo("a", "htp://user:${SHORT}@host"), "is not an address"),
                Arguments.of(file().set("server.port", "${LONG}"), "server.port"),
                Arguments.of(file().set("sluice.admin.token", "0735173"), "YAML reads"),
                Arguments.of(file().set("spring.data.redis.url", "'redis://:pa ss/735173@host'"), "redis"),
                Arguments.of(file().set("spring.data.redis.url", "'reddis://me:735173@host'"), "redis"));
    }

    private static Config file() {
        return new Config("http://127.0.0.1:1").route("first", "RateLimit=1/s");
    }

    @ParameterizedTest(name = "{1}")
    @MethodSource("badFiles")
    void aMessageNamesTheCauseWithoutTheSecret(Config config, String cause) {
        ConfigFile file = new ConfigFile(
                GatewayProcess.write(config),
                List.of("--LONG=sk_live_735173abc", "--SHORT=k735173", "--LIST=a735173,b735173,a735173"));

        assertThatThrownBy(() -> new OfflineGateway(file))
                .hasMessageContaining(cause)
                .hasMessageNotContaining("735173");
    }
}
