package dev.sluice.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.fixture.GatewayProcess;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The short form of the floods: those that hold connections or fill the log, at their smallest harmful size. */
class FloodIT {
    @AutoClose
    private static final FloodRig RIG =
            new FloodRig(GatewayProcess.jar("-Xmx256m", "-XX:+UseParallelGC", "-XX:+ExitOnOutOfMemoryError"));

    static List<Floods.Kind> floods() {
        return Floods.ALL.stream()
                .filter(kind -> kind.name().matches(".*(stale|heads|paths|pipelines|chunks).*"))
                .toList();
    }

    @ParameterizedTest
    @MethodSource("floods")
    void theNodeGoesOnServingAnotherRoute(Floods.Kind flood) {
        FloodSuite.Result result = FloodSuite.measure(RIG, flood, 1);
        assertThat(result.probes()).isPositive();
        assertThat(result.failedProbes()).isEmpty();
    }
}
