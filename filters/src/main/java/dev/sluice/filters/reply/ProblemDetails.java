package dev.sluice.filters.reply;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.MediaType;
import org.springframework.http.server.reactive.ServerHttpResponse;
import reactor.core.publisher.Mono;
import tools.jackson.databind.json.JsonMapper;

/** An RFC 9457 problem, ready to send. */
public final class ProblemDetails {
    private static final String TYPES = "https://iana.org/assignments/http-problem-types#";

    private final HttpStatusCode status;
    private final Map<String, Object> members;
    private final byte[] json;

    private ProblemDetails(HttpStatusCode status, Map<String, Object> members) {
        this.status = status;
        this.members = members;
        members.put("status", status.value());
        this.json = JsonMapper.shared().writeValueAsBytes(members);
    }

    public static ProblemDetails of(HttpStatusCode status, @Nullable String detail) {
        Map<String, Object> members =
                head("about:blank", status instanceof HttpStatus known ? known.getReasonPhrase() : "Error");
        if (detail != null) {
            members.put("detail", detail);
        }
        return new ProblemDetails(status, members);
    }

    public static ProblemDetails quotaExceeded(List<String> policies) {
        Map<String, Object> members = head(TYPES + "quota-exceeded", "Quota exceeded");
        members.put("violated-policies", policies);
        return new ProblemDetails(HttpStatus.TOO_MANY_REQUESTS, members);
    }

    public static ProblemDetails reducedCapacity(String detail, List<String> policies) {
        Map<String, Object> members = head(TYPES + "temporary-reduced-capacity", "Temporarily reduced capacity");
        members.put("detail", detail);
        if (!policies.isEmpty()) {
            members.put("violated-policies", policies);
        }
        return new ProblemDetails(HttpStatus.SERVICE_UNAVAILABLE, members);
    }

    public HttpStatusCode status() {
        return status;
    }

    ProblemDetails withStatus(HttpStatusCode other) {
        if (other.isSameCodeAs(status)) {
            return this;
        }
        Map<String, Object> changed = new LinkedHashMap<>(members);
        if (other.isSameCodeAs(HttpStatus.SERVICE_UNAVAILABLE)) {
            changed.put("type", TYPES + "temporary-reduced-capacity");
        }
        return new ProblemDetails(other, changed);
    }

    public ProblemDetails withDetail(String detail) {
        Map<String, Object> changed = new LinkedHashMap<>(members);
        changed.put("detail", detail);
        return new ProblemDetails(status, changed);
    }

    public Mono<Void> write(ServerHttpResponse response) {
        response.getHeaders().set(HttpHeaders.CONTENT_TYPE, MediaType.APPLICATION_PROBLEM_JSON_VALUE);
        return FixedResponse.write(response, status, json);
    }

    private static Map<String, Object> head(String type, String title) {
        Map<String, Object> members = new LinkedHashMap<>();
        members.put("type", type);
        members.put("title", title);
        return members;
    }
}
