package dev.sluice.benchmarks;

import java.time.Duration;
import org.junit.jupiter.api.Test;

/** The short form of the soak, which holds the checks. */
class SoakIT {
    @Test
    void honestRequestsAreUnharmedAndEverythingHeldReturns() {
        Soak.run(7, Duration.ofSeconds(15));
    }
}
