package dev.sluice.filters.queue;

import dev.sluice.filters.key.KeyPart;
import dev.sluice.filters.limit.Limit;
import dev.sluice.filters.limit.LimitFilter;
import java.util.List;
import org.springframework.cloud.gateway.route.Route;

/**
 * A route's limits as one of its queues sees them. Those on other keys than the queue's are charged at the door: were
 * they left for the delivery, one caller over its own limit would hold up everyone behind it.
 *
 * @param parts all that the limits read from a request
 * @param applied the definitions of the filters that change a request before the queue's limit sees it
 */
record EnqueueLimits(List<Limit> limits, List<Limit> charged, List<KeyPart> parts, List<String> applied) {
    static EnqueueLimits of(Route route, Limit queue) {
        List<Limit> limits = LimitFilter.limitsOf(route).toList();
        return new EnqueueLimits(
                limits,
                limits.stream().filter(limit -> isCharged(limit, queue)).toList(),
                limits.stream().flatMap(limit -> limit.parts().stream()).toList(),
                new DeliveryRoute(route).stepsBefore(queue.name()));
    }

    /** Whether the limit protects the upstream, whichever the queue is, and so applies at delivery. */
    static boolean alwaysPaces(Limit limit) {
        return limit.enqueues()
                || limit.tiers().base().takesSlot()
                || limit.costHeader() != null
                || limit.key().isRoute();
    }

    private static boolean isCharged(Limit limit, Limit queue) {
        return !alwaysPaces(limit) && !limit.key().names().equals(queue.key().names());
    }
}
