package dev.sluice.engine.reply;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A response from the configuration; a redirect is one too.
 *
 * @param body null to keep the default problem, or for a status that is no error, to send nothing
 * @param methods the only ones that it answers, or empty for all
 */
public record FixedResponse(int status, @Nullable String body, Map<String, String> headers, Set<String> methods)
        implements Reply.Action {
    public Response toResponse() {
        return new Response(
                status, headers, ByteBuffer.wrap(requireNonNullElse(body, "").getBytes(UTF_8)));
    }

    /** What a request with this method gets in place of the refusal. */
    public Response inPlaceOf(Refusal refusal, String method) {
        if (!methods.isEmpty() && !methods.contains(method)) {
            return refusal.toResponse();
        }
        if (status < 400) {
            return toResponse();
        }
        Response error = body == null ? refusal.problem().withStatus(status).toResponse() : toResponse();
        return error.with(refusal.retryAfter()).with(headers);
    }
}
