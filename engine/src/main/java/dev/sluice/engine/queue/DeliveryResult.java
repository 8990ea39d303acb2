package dev.sluice.engine.queue;

import dev.sluice.redis.QueueLease.History;
import java.time.Duration;

/** What follows from one attempt at a queued request. */
public sealed interface DeliveryResult {
    record Delivered(DeliveryOutcome outcome) implements DeliveryResult {}

    /**
     * The request is tried again later.
     *
     * @param pausesQueue whether the requests behind it would fare no better, and so wait too
     * @param reason for operators; empty if the wait is the queue's usual pace
     */
    record Postponed(Duration delay, boolean pausesQueue, String reason, History history) implements DeliveryResult {}

    /** The upstream did not accept the credentials. It is a dead letter while there is room for one. */
    record Unauthorized(DeliveryOutcome outcome, String reason) implements DeliveryResult {}

    record DeadLetter(String reason) implements DeliveryResult {}
}
