package dev.sluice.engine.reply;

import java.net.URI;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * An {@code on-limit} or a {@code fallback}.
 *
 * @param stale if set, first try the last good response that is no older than this
 * @param action what to do otherwise; null for the default refusal
 */
public record Reply(@Nullable Duration stale, @Nullable Action action) {
    public static final Reply DEFAULT = new Reply(null, null);

    public sealed interface Action permits FixedResponse, Forward, Enqueue {}

    public sealed interface Forward extends Action, ReplyChoice {}

    /** Store the request and deliver it later. Limits hand such a request to the queue themselves. */
    public record Enqueue(int parallel) implements Action {}

    /** The same request, to another service. */
    public record ToService(URI service) implements Forward {}

    /** The request, to the route for another path. It may name path variables. */
    public record ToPath(String path) implements Forward {}

    public boolean forwards() {
        return action instanceof Forward;
    }
}
