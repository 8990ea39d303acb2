package dev.sluice.engine.request;

import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/**
 * The request headers that are known to say nothing about who the caller is. Any other header may be a credential, so
 * two requests that differ in one may come from different callers.
 */
public final class HarmlessHeaders {
    private static final Set<String> NAMES =
            Set.of(("accept accept-charset accept-encoding accept-language cache-control cdn-loop"
                            + " connection content-encoding content-length content-type dnt expect host http2-settings"
                            + " idempotency-key if-match if-modified-since if-none-match if-range if-unmodified-since keep-alive"
                            + " origin pragma priority range save-data te transfer-encoding upgrade"
                            + " upgrade-insecure-requests user-agent via x-requested-with"
                            + " forwarded x-forwarded-for x-forwarded-port x-forwarded-proto x-real-ip"
                            + " b3 request-id sentry-trace traceparent tracestate uber-trace-id x-amzn-trace-id"
                            + " x-cloud-trace-context x-correlation-id x-request-id x-request-start")
                    .split(" "));

    private static final List<String> PREFIXES =
            List.of("sec-ch-", "sec-fetch-", "sec-gpc", "x-b3-", "x-datadog-", "x-http2-");

    /** The upstream gets the client's address in these, though the request here may not have them. */
    private static final Set<String> ADDRESS_NAMES = Set.of("x-forwarded-for", "forwarded", "x-real-ip");

    private HarmlessHeaders() {}

    /** All that an upstream might know the caller by: the {@link #others}, and a client certificate. */
    public static List<String> signsOfCaller(RequestView request) {
        List<String> signs = others(request);
        X509Certificate certificate = request.clientCertificate();
        if (certificate != null) {
            signs.add(Base64.getEncoder().encodeToString(certificate.getSignature()));
        }
        return signs;
    }

    /** What a response that varies by this header, named in lower case, depends on. */
    public static String valueToVaryBy(RequestView request, String name) {
        String sent = name + ":" + String.join("\n", request.headers(name));
        return ADDRESS_NAMES.contains(name)
                ? sent + "\n" + request.client().address().getHostAddress()
                : sent;
    }

    /** The other headers, as {@code name:value} lines with the name in lower case, in the order of their names. */
    public static List<String> others(RequestView request) {
        List<String> lines = new ArrayList<>(2);
        for (String name : request.headerNames()) {
            String lowerCase = name.toLowerCase(Locale.ROOT);
            if (!NAMES.contains(lowerCase) && PREFIXES.stream().noneMatch(lowerCase::startsWith)) {
                lines.add(lowerCase + ":" + String.join("\n", request.headers(name)));
            }
        }
        lines.sort(null);
        return lines;
    }
}
