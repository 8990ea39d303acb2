package dev.sluice.engine.key;

import dev.sluice.engine.request.HeaderNames;
import dev.sluice.engine.request.PathSpellings;
import dev.sluice.engine.request.Rejection;
import dev.sluice.engine.request.RequestView;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.List;
import java.util.Objects;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** The key parts that stand in the request itself. */
public final class RequestParts {
    private RequestParts() {}

    /** The part with this spelling, such as {@code ip} or {@code query:id}. {@code route} reads as the given value. */
    public static KeyPart named(String spelling, String routeValue) {
        String name = StringUtils.substringAfter(spelling, ':');
        return switch (StringUtils.substringBefore(spelling, ':')) {
            case "ip" -> request -> request.client().key();
            case "route" -> request -> routeValue;
            case "host" -> RequestParts::host;
            case "method" -> RequestView::method;
            case "path" -> RequestView::routedPath;
            case "header" -> header(name);
            case "query" -> request -> single(request.queryValues(name), "parameter", name);
            case "cookie" -> request -> single(request.cookieValues(name), "cookie", name);
            case "path-var" -> request -> nonEmpty(request.pathVariables().get(name));
            default -> throw new IllegalArgumentException("'" + spelling + "' does not stand in a request");
        };
    }

    public static @Nullable String nonEmpty(@Nullable String value) {
        return value == null || value.isEmpty() ? null : value;
    }

    /** In any of the spellings that some upstreams take for it. */
    static KeyPart header(String name) {
        boolean unusual = HeaderNames.isUnusual(name);
        return request -> {
            List<String> values = unusual || request.hasUnusualHeaderName()
                    ? request.headerNames().stream()
                            .filter(sent -> HeaderNames.alike(sent, name))
                            .flatMap(sent -> request.headers(sent).stream())
                            .toList()
                    : request.headers(name);
            return single(values, "header", name);
        };
    }

    /** Two different values are refused, because the upstream might serve the one that was not charged. */
    static @Nullable String single(List<String> values, String kind, String name) {
        for (int i = 1; i < values.size(); i++) {
            if (!Objects.equals(values.get(i), values.get(0))) {
                throw new Rejection(
                        HttpResponseStatus.BAD_REQUEST,
                        "The " + kind + " '" + name + "' was sent with different values.");
            }
        }
        return values.isEmpty() ? null : nonEmpty(values.get(0));
    }

    /** Without port, case or a final dot, none of which makes another host. */
    private static @Nullable String host(RequestView request) {
        String host = request.header("Host");
        return host == null ? null : nonEmpty(PathSpellings.ofHost(host));
    }
}
