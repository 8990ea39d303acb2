package dev.sluice.filters.limit;

import dev.sluice.core.quota.Quota;
import dev.sluice.core.quota.TokenBucket;
import dev.sluice.core.store.Rule;
import dev.sluice.engine.limit.AdaptiveCap;
import dev.sluice.filters.config.Args;
import java.time.Duration;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * What is particular to one type of limit, as read from its arguments.
 *
 * @param label the end of a derived name
 * @param sizeArgument the argument that sizes a plan or an override
 * @param entryQuota reads a plan's or an override's quota
 */
public record LimitTypeSettings(
        String label,
        Quota quota,
        String sizeArgument,
        Function<Args, Quota> entryQuota,
        long cost,
        @Nullable String costHeader,
        Excess excess,
        AdaptiveCap.@Nullable Range adaptive) {

    /** What happens by default to a request that does not fit. */
    public enum Excess {
        REFUSED(Duration.ZERO),
        QUEUED(Duration.ofSeconds(1)),
        /** Never refused, however long it takes. */
        SLOWED(Duration.ofDays(366));

        @SuppressWarnings("ImmutableEnumChecker") // Duration is immutable.
        final Duration maxWait;

        Excess(Duration maxWait) {
            this.maxWait = maxWait;
        }
    }

    static void checkCost(Rule rule, Args args) {
        long capacity = rule.quota() instanceof TokenBucket
                ? rule.capacity()
                : rule.quota().count();
        if (rule.quota().count() > 0 && capacity > 0 && rule.cost() > capacity) {
            args.problem("a cost of " + rule.cost() + " can never fit a capacity of " + capacity);
        }
    }
}
