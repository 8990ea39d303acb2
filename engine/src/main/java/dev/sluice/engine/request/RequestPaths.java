package dev.sluice.engine.request;

import static java.util.Objects.requireNonNullElse;

import io.netty.handler.codec.http.HttpResponseStatus;
import java.net.URI;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Gives each path one spelling, so that routes, limits and the upstream cannot read it differently. */
public final class RequestPaths {
    private static final Pattern ENCODED_DOT = Pattern.compile("%2[eE]");
    private static final Pattern ENCODED_SLASH = Pattern.compile("%2[fF]|%5[cC]");
    private static final Pattern DOTS_WITH_PARAMETERS = Pattern.compile("\\.\\.?(?:;.*|%3[bB].*)?");

    private static final Pattern DOT_SEGMENT = Pattern.compile("(?i)(/|%2f|%5c)(\\.|%2e){1,2}($|[/;]|%2f|%5c|%3b)");

    private RequestPaths() {}

    /** Resolves dot segments and merges slashes; every other byte is kept. Throws {@link Rejection} on a hidden dot. */
    public static String normalize(String rawPath) {
        if (isPlain(rawPath)) {
            return rawPath;
        }
        Deque<String> kept = new ArrayDeque<>();
        boolean endsInSlash = false;
        String[] segments = rawPath.split("/", -1);
        for (int i = 0; i < segments.length; i++) {
            String dots = ENCODED_DOT.matcher(segments[i]).replaceAll(".");
            endsInSlash = dots.isEmpty() || dots.equals(".") || dots.equals("..");
            if (dots.equals("..")) {
                kept.pollLast();
            } else if (!endsInSlash) {
                rejectHiddenSegments(dots, i == segments.length - 1);
                kept.add(segments[i]);
            }
        }
        return "/" + String.join("/", kept) + (endsInSlash && !kept.isEmpty() ? "/" : "");
    }

    /** The URI with its path {@linkplain #normalize(String) normal}: the very same one, if it already is. */
    public static URI normalize(URI uri) {
        String given = requireNonNullElse(uri.getRawPath(), "");
        String path = normalize(given);
        return path.equals(given) ? uri : withPath(uri, path);
    }

    /** Throws {@link Rejection} if a filter has made a dot segment, by which a caller could leave the path meant for it. */
    public static void requireNoDotSegment(String rawPath) {
        if (!isPlain(rawPath) && DOT_SEGMENT.matcher(rawPath).find()) {
            throw new Rejection(HttpResponseStatus.BAD_REQUEST, "The path has a dot segment once it is rewritten.");
        }
    }

    /** The same URI with another raw path. The query is kept byte for byte. */
    public static URI withPath(URI uri, String rawPath) {
        return join(uri.getScheme(), uri.getRawAuthority(), rawPath, uri.getRawQuery());
    }

    /** The request's raw path and query at another origin. */
    public static URI atOrigin(URI request, String scheme, String authority) {
        return join(scheme, authority, request.getRawPath(), request.getRawQuery());
    }

    private static URI join(String scheme, String authority, String rawPath, @Nullable String rawQuery) {
        return URI.create(scheme + "://" + authority + rawPath + (rawQuery == null ? "" : "?" + rawQuery));
    }

    private static boolean isPlain(String path) {
        return path.indexOf('%') < 0
                && path.indexOf(';') < 0
                && !path.contains("//")
                && !path.contains("/.")
                && !path.isEmpty();
    }

    /** Some servers strip parameters or decode slashes before they resolve dots, and would see another path. */
    private static void rejectHiddenSegments(String segment, boolean last) {
        if ((segment.startsWith(";") && !last)
                || ENCODED_SLASH.splitAsStream(segment).anyMatch(DOTS_WITH_PARAMETERS.asMatchPredicate())) {
            throw new Rejection(
                    HttpResponseStatus.BAD_REQUEST, "The path hides a dot or empty segment behind ';', %2F or %5C.");
        }
    }
}
