package dev.sluice.engine.queue;

import dev.sluice.redis.QueueLease;
import io.netty.channel.EventLoop;
import java.util.concurrent.CompletableFuture;

/** Makes one attempt at a queued request. */
@FunctionalInterface
public interface Deliverer {
    /**
     * An attempt under way.
     *
     * @param parallel how many requests of its queue may be in flight
     * @param passed completes when it has passed its limits, if it does
     * @param result never fails
     */
    record Attempt(int parallel, CompletableFuture<?> passed, CompletableFuture<DeliveryResult> result) {
        public static Attempt ended(DeliveryResult result) {
            return new Attempt(1, new CompletableFuture<>(), CompletableFuture.completedFuture(result));
        }
    }

    /** Called on the loop. */
    Attempt attempt(QueueLease.Entry entry, EventLoop loop);
}
