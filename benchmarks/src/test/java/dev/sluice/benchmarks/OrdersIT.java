package dev.sluice.benchmarks;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** The short form of {@link OrderSuite}. The runs mostly wait for Redis to fail over, so they go side by side. */
@Execution(ExecutionMode.CONCURRENT)
class OrdersIT {
    private static final Table TABLE = OrderSuite.table();

    @Test
    void noOrderIsLostUnderSentinelWithOneReplica() {
        OrderSuite.sentinel(1, 500, 7, false, TABLE);
    }

    @Test
    void noOrderIsLostUnderSentinelWithTwoReplicas() {
        OrderSuite.sentinel(2, 500, 8, false, TABLE);
    }

    @Test
    void noOrderIsLostOnAClusterOrWithANode() {
        OrderSuite.cluster(500, 9, true, TABLE);
    }
}
