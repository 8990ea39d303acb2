package dev.sluice.filters.internals;

import java.util.Map;
import org.springframework.cloud.gateway.filter.factory.RetryGatewayFilterFactory;

/** Steers a stock Retry filter around the current one, through the attribute in which it counts. It has no API for that. */
public final class StockRetries {
    private StockRetries() {}

    /** Makes it accept the present outcome. */
    public static void stop(Map<String, Object> attributes) {
        attributes.put(RetryGatewayFilterFactory.RETRY_ITERATION_KEY, Integer.MAX_VALUE / 2);
    }

    /** Gives the next Retry filter its full count. */
    public static void reset(Map<String, Object> attributes) {
        attributes.remove(RetryGatewayFilterFactory.RETRY_ITERATION_KEY);
    }
}
