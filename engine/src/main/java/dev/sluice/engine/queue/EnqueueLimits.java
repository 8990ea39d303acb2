package dev.sluice.engine.queue;

import dev.sluice.engine.key.KeyPart;
import dev.sluice.engine.limit.Limit;
import java.util.List;

/**
 * A route's limits as one of its queues sees them. Those on other keys than the queue's are charged when a request is
 * accepted: were they left for the delivery, one caller over its own limit would hold up everyone behind it.
 *
 * @param parts all that the limits read from a request
 * @param applied the definitions of the filters that change a request before the queue's limit sees it
 * @param responds whether the route answers by itself, with no upstream
 */
public record EnqueueLimits(
        List<Limit> all, List<Limit> chargedAtOnce, List<KeyPart> parts, List<String> applied, boolean responds) {
    public static EnqueueLimits of(List<Limit> all, Limit queue, List<String> applied, boolean responds) {
        return new EnqueueLimits(
                all,
                all.stream()
                        .filter(limit -> !alwaysPaces(limit)
                                && !limit.key().names().equals(queue.key().names()))
                        .toList(),
                all.stream().flatMap(limit -> limit.parts().stream()).toList(),
                applied,
                responds);
    }

    /** Whether the limit protects the upstream, whichever the queue is, and so applies at delivery. */
    static boolean alwaysPaces(Limit limit) {
        return limit.enqueues()
                || limit.rules().base().takesSlot()
                || limit.costHeader() != null
                || limit.key().isRoute();
    }
}
