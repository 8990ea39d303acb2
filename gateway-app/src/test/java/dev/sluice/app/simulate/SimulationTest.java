package dev.sluice.app.simulate;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.app.config.ConfigFile;
import dev.sluice.app.config.OfflineGateway;
import dev.sluice.app.fixture.Config;
import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.app.fixture.Jwts;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.cloud.gateway.route.Route;

class SimulationTest {
    private static final List<Route> ROUTES = new OfflineGateway(new ConfigFile(
                    GatewayProcess.write(new Config("http://service")
                            .set("sluice.user.jwt.secret", Jwts.SECRET)
                            .route("window", "RateLimit=2/min")
                            .route("paced", Config.rateLimit("rate: 1/s, algorithm: leaky-bucket, max-wait: 2s"))
                            .route("users", "RateLimit=1/min,user")
                            .route(
                                    "blind",
                                    "RateLimit=1/s,header:X-Api-Key",
                                    "ConcurrencyLimit=1",
                                    "BandwidthLimit=1KB/s")),
                    List.of()))
            .routes();

    @TempDir
    Path folder;

    private static String line(String client, String time, String request) {
        return client + " - - [01/Mar/2026:" + time + " +0100] \"" + request
                + "\" 200 5 \"-\" \"agent \\\"quoted\\\"\"\n";
    }

    private SimulationReport replay(String text) throws IOException {
        return replay(Files.writeString(folder.resolve("access.log"), text));
    }

    private static SimulationReport replay(Path log) throws IOException {
        return new Simulation(ROUTES, 64).replay(new LogReader(log, System.err));
    }

    @Test
    void linesOutOfOrderAreReplayedOnTheLogsOwnClock() throws IOException {
        String log = Stream.of("10:01:01", "10:00:00", "10:00:30", "10:00:59", "10:00:01")
                .map(time -> line("192.0.2.1", time, "GET /window/a HTTP/1.1"))
                .collect(Collectors.joining());
        assertThat(replay(log))
                .extracting(SimulationReport::admitted, SimulationReport::refused, SimulationReport::late)
                .containsExactly(3L, 2L, 0L);
    }

    @Test
    void waitersAreDelayedUpToTheirLimit() throws IOException {
        assertThat(replay(
                        line("host.example", "10:00:00", "GET /paced HTTP/1.0").repeat(5)))
                .extracting(SimulationReport::admitted, SimulationReport::delayed, SimulationReport::refused)
                .containsExactly(3L, 2L, 2L);
    }

    @Test
    void theCommonFormatAVirtualHostAndUsersAreRead() throws IOException {
        SimulationReport report = replay("""
                \uFEFF192.0.2.1 - ann [01/Mar/2026:10:00:00 +0000] "GET /users HTTP/1.1" 200 -\r
                shop.example:443 2001:db8::1 - ann [01/Mar/2026:11:00:01 +0100] "GET /x/../users/?a=b HTTP/2.0" 200 1 "-" "-"
                192.0.2.1 - bob smith [01/Mar/2026:10:00:02 +0000] "GET http://shop.example/users" 200 -
                """);
        assertThat(report.routes().get(2).limits().get(0).hardestHit())
                .containsExactly(new SimulationReport.Caller("ann", 1));
        assertThat(report.admitted()).isEqualTo(2);
    }

    @Test
    void whatCannotBeUsedIsCountedAndNamed() throws IOException {
        SimulationReport report = replay(line("192.0.2.1", "10:00:00", "GET /blind HTTP/1.1") + "half a li\n"
                + line("192.0.2.1", "10:00:00", "\\x16\\x03\\x01") + line("192.0.2.1", "25:00:00", "GET / HTTP/1.1")
                + line("192.0.2.1", "10:00:00", "GET /%zz HTTP/1.1")
                + line("192.0.2.1", "10:00:00", "GET /other HTTP/1.1") + "{\"time\":1}");
        assertThat(report.toText())
                .contains(
                        "7 lines: 1 admitted",
                        "1 matched no route",
                        "skipped 2: not in a known log format (first at line 2)",
                        "no HTTP request",
                        "an unreadable time (first at line 4)",
                        "answers with 400 (first at line 5)")
                .contains("do not hold its key, header:x-api-key", "which requests overlapped", "when bytes flowed");
        assertThat(report.routes().get(3).limits()).noneMatch(SimulationReport.LimitResult::evaluated);
        assertThatThrownBy(() -> replay("not a log\n")).hasMessageContaining("no line is a request");
    }

    @Test
    void theSmallestLimitSparesItsShareOfCallersAlsoFromACompressedLog() throws IOException {
        Path log = folder.resolve("access.log.gz");
        try (Writer text = new OutputStreamWriter(new GZIPOutputStream(Files.newOutputStream(log)), UTF_8)) {
            for (int caller = 0; caller < 1000; caller++) {
                text.write(line("10.0." + caller / 250 + "." + caller % 250, "10:00:00", "GET /window HTTP/1.1")
                        .repeat(caller == 0 ? 50 : caller < 10 ? 9 : 3));
            }
        }
        SimulationReport.LimitResult limit =
                replay(log).routes().get(0).limits().get(0);
        assertThat(limit.smallestLimit()).isEqualTo(new SimulationReport.Sizing("count", 1000, false, 3, 9));
        assertThat(limit.hardestHit().get(0)).isEqualTo(new SimulationReport.Caller("10.0.0.0", 48));
    }
}
