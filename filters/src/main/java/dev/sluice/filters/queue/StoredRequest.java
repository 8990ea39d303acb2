package dev.sluice.filters.queue;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A request as its limit saw it. This is format 1, which every later release must be able to read: add no field, and
 * change none, without a new version.
 *
 * @param limit the name of the limit that queued it, where the delivery resumes
 * @param callers by limit name: what each limit read from the request, since a token may expire before delivery
 */
record StoredRequest(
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
        ByteBuffer body) {

    /** A paid limit was charged when the request was accepted. */
    record Caller(
            List<String> values,
            @Nullable String missing,
            @Nullable String plan,
            boolean paid) {}
}
