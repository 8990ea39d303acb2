package dev.sluice.engine.reply;

import io.netty.handler.codec.http.HttpResponseStatus;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.json.JsonMapper;

/** An RFC 9457 problem, ready to send. */
public final class ProblemDetails {
    private static final String TYPES = "https://iana.org/assignments/http-problem-types#";

    private static final Map<String, String> HEADERS = Map.of("Content-Type", "application/problem+json");

    private final Map<String, Object> members;
    private final Response response;

    private ProblemDetails(int status, Map<String, Object> members) {
        this.members = members;
        members.put("status", status);
        this.response = new Response(
                status, HEADERS, ByteBuffer.wrap(JsonMapper.shared().writeValueAsBytes(members)));
    }

    public static ProblemDetails of(HttpResponseStatus status, @Nullable String detail) {
        Map<String, Object> members = head("about:blank", status.reasonPhrase());
        if (detail != null) {
            members.put("detail", detail);
        }
        return new ProblemDetails(status.code(), members);
    }

    public static ProblemDetails quotaExceeded(List<String> policies) {
        Map<String, Object> members = head(TYPES + "quota-exceeded", "Quota exceeded");
        members.put("violated-policies", policies);
        return new ProblemDetails(429, members);
    }

    public static ProblemDetails reducedCapacity(String detail, List<String> policies) {
        Map<String, Object> members = head(TYPES + "temporary-reduced-capacity", "Temporarily reduced capacity");
        members.put("detail", detail);
        if (!policies.isEmpty()) {
            members.put("violated-policies", policies);
        }
        return new ProblemDetails(503, members);
    }

    public Response toResponse() {
        return response;
    }

    ProblemDetails withStatus(int other) {
        if (other == response.status()) {
            return this;
        }
        Map<String, Object> changed = new LinkedHashMap<>(members);
        if (other == 503) {
            changed.put("type", TYPES + "temporary-reduced-capacity");
        }
        return new ProblemDetails(other, changed);
    }

    public ProblemDetails withDetail(String detail) {
        Map<String, Object> changed = new LinkedHashMap<>(members);
        changed.put("detail", detail);
        return new ProblemDetails(response.status(), changed);
    }

    private static Map<String, Object> head(String type, String title) {
        Map<String, Object> members = new LinkedHashMap<>();
        members.put("type", type);
        members.put("title", title);
        return members;
    }
}
