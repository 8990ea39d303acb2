package dev.sluice.engine.request;

import static java.util.Objects.requireNonNullElse;

import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.Verdict;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What happened to a request, for its metrics, its span and its line in the access log. */
public final class RequestLogEntry {
    public enum Outcome {
        ADMITTED,
        QUEUED,
        REFUSED
    }

    private final Map<List<String>, CounterId> keys = new LinkedHashMap<>(2);
    private @Nullable String routeId;
    private @Nullable String refusedBy;
    private @Nullable Enum<?> breakerState;
    private long waitMicros;
    private boolean enqueued;

    /** The first route counts; a fallback may lead to others. */
    public void noteRoute(String id) {
        routeId = requireNonNullElse(routeId, id);
    }

    public void noteKey(List<String> keyParts, CounterId key) {
        keys.put(keyParts, key);
    }

    public void noteLimit(String name, Verdict verdict) {
        if (verdict.refuses()) {
            noteRefusal(name);
        } else if (verdict.charge().rule().isEnforced()) {
            waitMicros = Math.max(waitMicros, verdict.waitMicros());
        }
    }

    public void noteRefusal(String by) {
        refusedBy = requireNonNullElse(refusedBy, by);
    }

    /** The durable queue has taken the request, so the limit's refusal was not the last word. */
    public void noteEnqueued() {
        enqueued = true;
        refusedBy = null;
    }

    public void noteBreaker(Enum<?> state) {
        breakerState = state;
    }

    public Outcome outcome() {
        return refusedBy != null ? Outcome.REFUSED : enqueued || waitMicros > 0 ? Outcome.QUEUED : Outcome.ADMITTED;
    }

    /** Null if no route matched. */
    public @Nullable String routeId() {
        return routeId;
    }

    public @Nullable String refusedBy() {
        return refusedBy;
    }

    /** As the request met it; null on a route without a breaker. */
    public @Nullable Enum<?> breakerState() {
        return breakerState;
    }

    public long waitMicros() {
        return waitMicros;
    }

    /** The hash of the request's value for each key expression. */
    public Map<List<String>, CounterId> keys() {
        return keys;
    }
}
