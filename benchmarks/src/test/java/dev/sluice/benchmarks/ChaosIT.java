package dev.sluice.benchmarks;

import org.junit.jupiter.api.Test;

/** The short form of the chaos run. Its checks are in {@link ChaosLog#check}. */
class ChaosIT {
    @Test
    void limitsKeepTheirPromisesThroughEveryFaultOfOneRedis() {
        Chaos.standalone(7);
    }
}
