package dev.sluice.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.GatewayProcess;
import dev.sluice.redis.fixture.Processes;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.assertj.core.api.SoftAssertions;

/** Sends one flood after another to one node with a 256 MB heap, while new callers keep asking another route. */
final class FloodSuite {
    private static final long SLOWEST_MILLIS = 1000;

    /** What a flood's clients got, and what the other route's callers met meanwhile. */
    record Result(Object outcome, int probes, List<String> failedProbes, long slowestMillis) {}

    private FloodSuite() {}

    /** SCALE multiplies each flood's size, and ROWS picks floods by a pattern. */
    static void run() {
        int scale = Integer.parseInt(System.getenv().getOrDefault("SCALE", "10"));
        List<String> launcher = GatewayProcess.script(System.getenv().getOrDefault("SLUICE_OPTS", "-Xmx256m"));
        Table table = new Table(
                "Floods",
                "flood",
                "size",
                "what it got",
                "other route: requests",
                "failed",
                "slowest, ms",
                "most resident so far, MB");
        SoftAssertions checks = new SoftAssertions();
        try (FloodRig rig = new FloodRig(launcher)) {
            Floods.warmUp(rig);
            Cores.pin(ProcessHandle.current(), Cores.EVERYTHING_ELSE);
            Cores.pin(rig.gateway().process().toHandle(), Cores.GATEWAY);
            for (Floods.Kind kind : Floods.ALL) {
                if (Rig.isPicked(kind.name())) {
                    checks.assertThatCode(() -> report(rig, kind, scale, table))
                            .as(kind.name())
                            .doesNotThrowAnyException();
                }
            }
            checks.assertAll();
        } finally {
            Cores.pin(ProcessHandle.current(), Cores.BOTH);
        }
    }

    private static void report(FloodRig rig, Floods.Kind kind, int scale, Table table) {
        Result result = measure(rig, kind, scale);
        table.row(
                kind.name(),
                kind.count() * scale,
                result.outcome(),
                result.probes(),
                result.failedProbes().size(),
                result.slowestMillis(),
                Cores.peakResidentMegabytes(rig.gateway().process().toHandle()));
        assertThat(result.failedProbes()).isEmpty();
        assertThat(result.slowestMillis()).isLessThan(SLOWEST_MILLIS);
    }

    /** Fails if the node has died, or keeps any of the flood's connections or memory. */
    static Result measure(FloodRig rig, Floods.Kind kind, int scale) {
        GatewayProcess gateway = rig.gateway();
        double budgetBefore = gateway.metric("sluice_budget_used_bytes");
        CompletableFuture<Object> flood = CompletableFuture.supplyAsync(
                () -> Processes.unchecked(() -> kind.action().run(rig, kind.count() * scale)), Floods::onNewThread);
        List<String> failed = new ArrayList<>();
        int probes = 0;
        long slowestNanos = 0;
        while (!flood.isDone() && gateway.process().isAlive()) {
            long startNanos = System.nanoTime();
            String answer = probe(gateway.port());
            slowestNanos = Math.max(slowestNanos, System.nanoTime() - startNanos);
            probes++;
            if (!answer.equals("200")) {
                failed.add(answer);
            }
            Processes.sleep(50);
        }
        assertThat(gateway.process().isAlive()).as("the node is up").isTrue();
        Object outcome = flood.join();
        await().atMost(Duration.ofSeconds(20)).untilAsserted(() -> {
            assertThat(gateway.metric("sluice_connections")).as("connections").isLessThan(50);
            assertThat(gateway.metric("sluice_budget_used_bytes")).as("budget").isLessThanOrEqualTo(budgetBefore);
        });
        return new Result(outcome, probes, failed, slowestNanos / 1_000_000);
    }

    /** A caller with a new connection and a new key. */
    private static String probe(int port) {
        try (HttpConnection connection = new HttpConnection(port)) {
            String head = "PUT /other/100" + HttpConnection.HOST + "X-Key: " + System.nanoTime() + "\r\n";
            connection.send(HttpMessage.encode(head, new byte[100], 0));
            return Integer.toString(connection.receive(false).status());
        } catch (IOException e) {
            return e.toString();
        }
    }
}
