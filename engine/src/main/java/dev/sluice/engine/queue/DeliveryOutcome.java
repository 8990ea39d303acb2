package dev.sluice.engine.queue;

import com.fasterxml.jackson.annotation.JsonInclude;
import org.jspecify.annotations.Nullable;

/** What the upstream answered to a delivery. Part of format 1. */
public record DeliveryOutcome(
        int status,
        @Nullable String contentType,
        String body,
        boolean truncated,
        @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable String location) {
    public static final int MAX_BODY_BYTES = 4096;
}
