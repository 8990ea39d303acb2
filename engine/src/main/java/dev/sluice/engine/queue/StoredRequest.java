package dev.sluice.engine.queue;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A request as its limit saw it. This is format 1, which every later release must be able to read: change no field
 * without a new version. Readers skip fields that they do not know, and 0.1.0 wrote none after {@code body}.
 *
 * @param limit the name of the limit that queued it
 * @param callers by limit name: what each limit read from the request, since a token may expire before delivery
 * @param applied the definitions of the filters that have already changed it
 * @param original what it was before them; absent if there were none, or if they changed its body
 * @param responds whether its route answered by itself, with no upstream
 */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record StoredRequest(
        String limit,
        String method,
        String uri,
        Map<String, List<String>> headers,
        String peer,
        boolean peerIsTrusted,
        String client,
        Map<String, String> pathVariables,
        boolean preserveHost,
        Map<String, Caller> callers,
        ByteBuffer body,
        @Nullable List<String> applied,
        @Nullable Original original,
        @Nullable Integer parallel,
        @Nullable Boolean responds) {

    /** A paid limit was charged when the request was accepted. The key is the limit's expression. */
    public record Caller(
            List<String> values,
            @Nullable String missing,
            @Nullable String plan,
            boolean paid,
            @Nullable String key) {}

    /** The headers are absent if no filter changed them. */
    public record Original(
            String method, String uri, @Nullable Map<String, List<String>> headers) {}

    /** The request before any filter, where that is known. */
    public StoredRequest asArrived() {
        if (original == null) {
            return this;
        }
        return new StoredRequest(
                limit,
                original.method(),
                original.uri(),
                requireNonNullElse(original.headers(), headers),
                peer,
                peerIsTrusted,
                client,
                Map.of(),
                false,
                callers,
                body,
                List.of(),
                null,
                parallel,
                responds);
    }
}
