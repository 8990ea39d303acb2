package dev.sluice.filters.reply;

import dev.sluice.engine.reply.FixedResponse;
import dev.sluice.engine.reply.Reply;
import dev.sluice.engine.reply.StaleStore;
import dev.sluice.filters.Pipeline;
import dev.sluice.filters.config.Args;
import dev.sluice.filters.config.ConfigNode;
import dev.sluice.filters.config.ValueParsers;
import dev.sluice.filters.route.FilterSpec;
import java.net.URI;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;

/** Reads a reply's arguments. */
public final class ReplyReader {
    private static final List<String> FIXED_ARGUMENTS = List.of("status", "body", "content-type", "headers", "methods");
    private static final int MAX_PARALLEL = 500;
    private static final List<String> FRAMING = List.of("content-length", "transfer-encoding");
    private static final List<String> METHODS =
            Arrays.stream(HttpMethod.values()).map(HttpMethod::name).toList();

    private final StaleStore staleStore;

    public ReplyReader(StaleStore staleStore) {
        this.staleStore = staleStore;
    }

    public Reply read(FilterSpec spec, String argument, int defaultStatus) {
        Reply reply = spec.args()
                .map(
                        argument,
                        args -> new Reply(
                                args.get("stale", ValueParsers::duration).orElse(null), action(args, defaultStatus)))
                .orElse(Reply.DEFAULT);
        if (reply.stale() != null) {
            spec.route()
                    .helper(
                            Pipeline.STALE_RECORDING,
                            StaleRecordingFilter.class,
                            () -> new StaleRecordingFilter(staleStore, spec.route()));
        }
        return reply;
    }

    /** Reads {@code forward}'s value: a service or a path. */
    public static Reply.Action target(String text) {
        if (text.startsWith("/") || text.startsWith("forward:/")) {
            String path = text.substring(text.indexOf('/'));
            if (!path.matches("(/([\\w.~!$&'()*+,;=:@-]|%\\p{XDigit}{2}|\\{[\\w-]+})*)+")) {
                throw new IllegalArgumentException("'" + text + "' is not a path; the request keeps its own query");
            }
            return new Reply.ToPath(path);
        }
        if (!text.matches("(?i)(https?|wss?|lb)://[^/?#]+/?")) {
            throw new IllegalArgumentException(
                    "'" + text
                            + "' is neither a /path nor a service such as http://host:8080 or lb://name; a service gets the request's own path");
        }
        return new Reply.ToService(URI.create(text));
    }

    /** The arguments that replies and Respond have in common. */
    static FixedResponse response(Args args, int defaultStatus) {
        int status =
                args.get("status", text -> ValueParsers.status(text).value()).orElse(defaultStatus);
        String body = args.get("body", text -> text).orElse(null);
        Map<String, String> headers = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        if (body != null && !body.isEmpty()) {
            headers.put(HttpHeaders.CONTENT_TYPE, "text/plain;charset=UTF-8");
            if (Set.of(204, 205, 304).contains(status)) {
                args.forbid("body", "cannot be sent with status " + status);
            }
        }
        args.map("headers", ReplyReader::headers).ifPresent(headers::putAll);
        args.get("content-type", ReplyReader::mediaType).ifPresent(type -> headers.put(HttpHeaders.CONTENT_TYPE, type));
        return new FixedResponse(status, body, headers, Set.of());
    }

    private static Map<String, String> headers(Args args) {
        Map<String, String> headers = new HashMap<>();
        for (ConfigNode header : args.all()) {
            args.parse(header, value -> {
                        if (FRAMING.contains(
                                ValueParsers.headerName(header.name()).toLowerCase(Locale.ROOT))) {
                            throw new IllegalArgumentException("is set by the gateway");
                        }
                        return ValueParsers.headerValue(value);
                    })
                    .ifPresent(value -> headers.put(header.name(), value));
        }
        return headers;
    }

    private static Reply.@Nullable Action action(Args args, int defaultStatus) {
        if (args.flag("enqueue", false)) {
            Stream.concat(FIXED_ARGUMENTS.stream(), Stream.of("redirect", "forward"))
                    .forEach(name -> args.forbid(name, "cannot be combined with 'enqueue'"));
            return new Reply.Enqueue(
                    args.get("parallel", ValueParsers.integer(1, MAX_PARALLEL)).orElse(1));
        }
        args.forbid("parallel", "has no effect without 'enqueue: true'");
        // Asks for every one, since an argument that nobody asks for is reported as unknown.
        boolean hasFixedPart = FIXED_ARGUMENTS.stream().filter(args::has).count() > 0;
        boolean redirects = args.has("redirect");
        if (args.has("forward")) {
            Stream.concat(FIXED_ARGUMENTS.stream(), Stream.of("redirect"))
                    .forEach(name -> args.forbid(name, "cannot be combined with 'forward'"));
            return args.get("forward", ReplyReader::target).orElse(null);
        }
        if (!redirects && !hasFixedPart) {
            return null;
        }
        FixedResponse fixed = response(args, redirects ? HttpStatus.FOUND.value() : defaultStatus);
        if (redirects && fixed.status() / 100 != 3) {
            args.forbid("status", "must be a 3xx for a redirect");
        }
        args.get("redirect", url -> URI.create(ValueParsers.notBlank(url)).toASCIIString())
                .ifPresent(url -> fixed.headers().put(HttpHeaders.LOCATION, url));
        // A stand-in must not be cached as if it were the real thing.
        fixed.headers().putIfAbsent(HttpHeaders.CACHE_CONTROL, "no-store");
        return new FixedResponse(fixed.status(), fixed.body(), fixed.headers(), methods(args, fixed.status()));
    }

    /** A success answers only reads unless told otherwise, so that no write is faked. */
    private static Set<String> methods(Args args, int status) {
        if (status / 100 != 2) {
            args.forbid("methods", "applies only to a 2xx status");
            return Set.of();
        }
        Set<String> methods = new HashSet<>(List.of("GET", "HEAD"));
        methods.addAll(args.each("methods", name -> ValueParsers.oneOf(name, METHODS)));
        return methods;
    }

    private static String mediaType(String text) {
        return MediaType.parseMediaType(ValueParsers.headerValue(text)).toString();
    }
}
