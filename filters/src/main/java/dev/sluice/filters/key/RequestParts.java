package dev.sluice.filters.key;

import dev.sluice.filters.request.HeaderNames;
import dev.sluice.filters.request.Rejection;
import dev.sluice.filters.request.RequestContext;
import dev.sluice.filters.request.PathSpellings;
import java.util.List;
import java.util.Objects;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.http.HttpCookie;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.PathContainer;
import org.springframework.web.server.ServerWebExchange;

/** The key parts that stand in the request itself. */
final class RequestParts {
    private RequestParts() {}

    /** In any of the spellings that some upstreams take for it. */
    static KeyPart header(String name) {
        boolean unusual = HeaderNames.isUnusual(name);
        return exchange -> {
            HttpHeaders headers = exchange.getRequest().getHeaders();
            List<String> values = unusual || HeaderNames.anyUnusual(exchange)
                    ? headers.headerNames().stream()
                            .filter(sent -> HeaderNames.alike(sent, name))
                            .flatMap(sent -> headers.getOrEmpty(sent).stream())
                            .toList()
                    : headers.get(name);
            return single(values, "header", name);
        };
    }

    static KeyPart query(String name) {
        return exchange -> single(exchange.getRequest().getQueryParams().get(name), "parameter", name);
    }

    static KeyPart cookie(String name) {
        return exchange -> {
            List<HttpCookie> cookies = exchange.getRequest().getCookies().getOrDefault(name, List.of());
            return single(cookies.stream().map(HttpCookie::getValue).toList(), "cookie", name);
        };
    }

    static KeyPart pathVariable(String name) {
        return exchange -> nonEmpty(
                ServerWebExchangeUtils.getUriTemplateVariables(exchange).get(name));
    }

    /** Without port, case or a final dot, none of which makes another host. */
    static @Nullable String host(ServerWebExchange exchange) {
        String host = exchange.getRequest().getHeaders().getFirst(HttpHeaders.HOST);
        return host == null ? null : nonEmpty(PathSpellings.ofHost(host));
    }

    /** As the Path predicate sees it: decoded, without parameters or a trailing slash. */
    static String path(ServerWebExchange exchange) {
        StringJoiner path = new StringJoiner("/", "/", "");
        for (PathContainer.Element element :
                RequestContext.of(exchange).original().getPath().elements()) {
            if (element instanceof PathContainer.PathSegment segment
                    && !segment.valueToMatch().isEmpty()) {
                path.add(segment.valueToMatch());
            }
        }
        return path.toString();
    }

    static @Nullable String nonEmpty(@Nullable String value) {
        return value == null || value.isEmpty() ? null : value;
    }

    /** Two different values are refused, because the upstream might serve the one that was not charged. */
    static @Nullable String single(@Nullable List<String> values, String kind, String name) {
        if (values == null || values.isEmpty()) {
            return null;
        }
        for (int i = 1; i < values.size(); i++) {
            if (!Objects.equals(values.get(i), values.get(0))) {
                throw new Rejection(
                        HttpStatus.BAD_REQUEST, "The " + kind + " '" + name + "' was sent with different values.");
            }
        }
        return nonEmpty(values.get(0));
    }
}
