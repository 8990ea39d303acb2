package dev.sluice.engine.queue;

import org.jspecify.annotations.Nullable;

/** What the upstream answered to a delivery. Part of format 1. */
public record DeliveryOutcome(int status, @Nullable String contentType, String body, boolean truncated) {
    public static final int MAX_BODY_BYTES = 4096;
}
