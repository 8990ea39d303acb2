package dev.sluice.filters.reply;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpMethod;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.server.reactive.ServerHttpResponse;
import reactor.core.publisher.Mono;

/**
 * A response from the configuration; a redirect is one too.
 *
 * @param body null to keep the default problem, or for a status that is no error, to send nothing
 * @param methods the only ones that it answers, or empty for all
 */
public record FixedResponse(HttpStatusCode status, @Nullable String body, Map<String, String> headers, Set<HttpMethod> methods)
        implements Reply.Action {
    boolean answers(HttpMethod method) {
        return methods.isEmpty() || methods.contains(method);
    }

    public Mono<Void> write(ServerHttpResponse response) {
        headers.forEach(response.getHeaders()::set);
        return write(response, status, requireNonNullElse(body, "").getBytes(UTF_8));
    }

    static Mono<Void> write(ServerHttpResponse response, HttpStatusCode status, byte[] body) {
        response.setStatusCode(status);
        return response.writeWith(Mono.just(response.bufferFactory().wrap(body)));
    }
}
