package dev.sluice.engine.queue;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.engine.queue.DeliveryResult.Postponed;
import dev.sluice.redis.QueueLease.History;
import java.time.Duration;
import java.time.Instant;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class RetryRulesTest {
    private static final History FIRST = new History(0, 0, 0, 0);
    private static final Duration DAY = Duration.ofHours(24);

    /** How long a request waits in all until it is given up, or a day. */
    private static Duration retriedFor(History start, Function<History, DeliveryResult> attempt) {
        Duration waited = Duration.ZERO;
        History history = start;
        while (waited.compareTo(DAY) < 0 && attempt.apply(history) instanceof Postponed later) {
            waited = waited.plus(later.delay());
            history = later.history();
        }
        return waited;
    }

    private static Function<History, DeliveryResult> answers(int status) {
        return history ->
                RetryRules.answered(status, new DeliveryOutcome(status, null, "", false, null), null, history);
    }

    @Test
    void anUpstreamThatIsAwayOrBusyIsWaitedFor() {
        assertThat(Stream.of(answers(408), answers(425), answers(429), answers(503)))
                .allMatch(attempt -> retriedFor(FIRST, attempt).compareTo(DAY) >= 0);
        assertThat(retriedFor(FIRST, history -> RetryRules.notSent(history, "")))
                .isGreaterThanOrEqualTo(DAY);
    }

    @Test
    void aFailureThatCouldBeTheRequestsOwnIsGivenUpInTheEnd() {
        assertThat(retriedFor(FIRST, answers(500))).hasSeconds(15);
        assertThat(retriedFor(FIRST, answers(504))).isBetween(Duration.ofMinutes(50), Duration.ofHours(1));
        assertThat(retriedFor(new History(0, 1, 1, 0), answers(409)))
                .isBetween(Duration.ofMinutes(5), Duration.ofMinutes(6));
    }

    @Test
    void aConflictAfterRefusedConnectionsIsTheOutcome() {
        assertThat(answers(409).apply(new History(0, 7, 0, 0))).isInstanceOf(DeliveryResult.Delivered.class);
    }

    @Test
    void retryAfterIsSecondsOrADateWithinBounds() {
        Instant now = Instant.parse("2027-01-02T10:00:00Z");
        assertThat(Stream.of("60", "Sat, 02 Jan 2027 10:02:00 GMT", "0", "999999999999", "soon", "-1", null)
                        .map(header -> RetryRules.retryAfter(header, now))
                        .map(delay -> delay == null ? null : delay.toSeconds()))
                .containsExactly(60L, 120L, 1L, 3600L, null, null, null);
    }
}
