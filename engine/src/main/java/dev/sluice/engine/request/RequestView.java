package dev.sluice.engine.request;

import java.net.URI;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A request as the engine reads it. Header names are looked up in any case. */
public interface RequestView {
    Client client();

    String method();

    /** With the changes that filters have made. */
    URI uri();

    /** The path by which it was routed: decoded, without parameters or a trailing slash. */
    String routedPath();

    Set<String> headerNames();

    List<String> headers(String name);

    /** Every header, in order. */
    Map<String, List<String>> allHeaders();

    /** Whether it came with an {@linkplain HeaderNames#isUnusual unusual} header name. Few do. */
    boolean hasUnusualHeaderName();

    List<String> queryValues(String name);

    List<String> cookieValues(String name);

    Map<String, String> pathVariables();

    @Nullable
    X509Certificate clientCertificate();

    ResolvedValues resolved();

    default @Nullable String header(String name) {
        List<String> values = headers(name);
        return values.isEmpty() ? null : values.get(0);
    }
}
