package dev.sluice.engine.queue;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.engine.queue.DeliveryResult.DeadLetter;
import dev.sluice.engine.queue.DeliveryResult.Delivered;
import dev.sluice.engine.queue.DeliveryResult.Postponed;
import dev.sluice.redis.QueueLease.History;
import java.time.Duration;
import java.time.Instant;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import org.jspecify.annotations.Nullable;

/**
 * Judges an attempt. An upstream that is away or busy is waited for, as long as the request may stay queued. Only a
 * failure that could be the request's own fault is counted, so that one bad request cannot hold up its queue for a day.
 */
public final class RetryRules {
    static final int MAX_ERRORS = 5;

    /** At the longest back-off, about an hour. */
    static final int MAX_UNANSWERED = 120;

    /** About five minutes for the upstream to finish an attempt that timed out. */
    static final int MAX_CONFLICTS = 15;

    private static final Duration FIRST_BACKOFF = Duration.ofSeconds(1);
    private static final Duration LONGEST_BACKOFF = Duration.ofSeconds(30);
    private static final Duration LONGEST_RETRY_AFTER = Duration.ofHours(1);

    private RetryRules() {}

    /** A whole answer has come. The status is the upstream's own, which a filter may have changed in the outcome. */
    public static DeliveryResult answered(
            int status, DeliveryOutcome outcome, @Nullable Duration retryAfter, History before) {
        String reason = "The upstream answered " + status + ".";
        return switch (status) {
            case 401 ->
                new DeliveryResult.Unauthorized(
                        outcome, reason + " The request's credentials may have expired in the queue.");
            case 408, 425 -> postponed(before, retryAfter, false, reason);
            case 429, 503 -> postponed(before, retryAfter, retryAfter != null, reason);
            case 502, 504 -> unanswered(before, retryAfter, reason);
            // After an attempt whose answer was lost, 409 is how an upstream says that it is still working on it.
            case 409 ->
                before.unanswered() > 0 || retryAfter != null
                        ? conflict(before, retryAfter, reason)
                        : new Delivered(outcome);
            default -> status >= 500 ? error(before, retryAfter, reason) : new Delivered(outcome);
        };
    }

    /** One of the route's filters has ended the attempt with this status. */
    public static DeliveryResult refusedByGateway(int status, String reason, History before) {
        if (status == 503) {
            return notSent(before, reason);
        }
        return status < 500 ? new DeadLetter("The gateway refused it. " + reason) : error(before, null, reason);
    }

    /** No byte of the request has left. */
    public static DeliveryResult notSent(History before, String reason) {
        return postponed(before, null, false, reason);
    }

    /** The upstream may have acted on the request. */
    public static DeliveryResult unanswered(History before, @Nullable Duration retryAfter, String reason) {
        History after = new History(before.errors(), before.retries(), before.unanswered() + 1, before.conflicts());
        return after.unanswered() >= MAX_UNANSWERED
                ? new DeadLetter(MAX_UNANSWERED + " deliveries got no whole answer. " + reason)
                : postponed(after, retryAfter, false, reason);
    }

    public static DeliveryResult error(History before, @Nullable Duration retryAfter, String reason) {
        History after = new History(before.errors() + 1, before.retries(), before.unanswered(), before.conflicts());
        return after.errors() >= MAX_ERRORS
                ? new DeadLetter(MAX_ERRORS + " deliveries failed. " + reason)
                : postponed(after, retryAfter, false, reason);
    }

    /** Seconds or a date, as a time from one second to an hour. Null if the header is absent or neither. */
    public static @Nullable Duration retryAfter(@Nullable String header, Instant now) {
        if (header == null) {
            return null;
        }
        try {
            long seconds = header.matches("\\d{1,18}")
                    ? Long.parseLong(header)
                    : ZonedDateTime.parse(header, DateTimeFormatter.RFC_1123_DATE_TIME)
                                    .toEpochSecond()
                            - now.getEpochSecond();
            return Duration.ofSeconds(Math.max(1, Math.min(seconds, LONGEST_RETRY_AFTER.toSeconds())));
        } catch (DateTimeParseException neither) {
            return null;
        }
    }

    private static DeliveryResult conflict(History before, @Nullable Duration retryAfter, String reason) {
        History after = new History(before.errors(), before.retries(), before.unanswered(), before.conflicts() + 1);
        return after.conflicts() >= MAX_CONFLICTS
                ? new DeadLetter(reason + " It may have acted on an earlier attempt.")
                : postponed(after, retryAfter, false, reason);
    }

    private static DeliveryResult postponed(
            History history, @Nullable Duration retryAfter, boolean pausesQueue, String reason) {
        long backoffSeconds =
                Math.min(LONGEST_BACKOFF.toSeconds(), FIRST_BACKOFF.toSeconds() << Math.min(history.retries(), 10));
        return new Postponed(
                requireNonNullElse(retryAfter, Duration.ofSeconds(backoffSeconds)),
                pausesQueue,
                reason,
                new History(history.errors(), history.retries() + 1, history.unanswered(), history.conflicts()));
    }
}
