package dev.sluice.engine.upstream;

import dev.sluice.engine.request.RequestView;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.util.AsciiString;
import java.util.List;
import org.apache.commons.lang3.StringUtils;

/**
 * Counts a request's passes through any Sluice node in {@code CDN-Loop} (RFC 8586), which other proxies hand on.
 * {@code Via} would do too, but nginx stops compressing its responses when it sees that header.
 */
public final class LoopDetection {
    private static final AsciiString HEADER = AsciiString.cached("CDN-Loop");
    private static final AsciiString MARK = AsciiString.cached("sluice");

    private static final int MAX_PASSES = 10;

    private LoopDetection() {}

    public static boolean isLooping(RequestView original) {
        List<String> earlier = original.headers(HEADER.toString());
        return !earlier.isEmpty() && StringUtils.countMatches(String.join(",", earlier), MARK) >= MAX_PASSES;
    }

    /** On one line, since some proxies pass on only one line of a header. */
    static void markPass(HttpHeaders headers) {
        headers.set(HEADER, headers.contains(HEADER) ? String.join(", ", headers.getAll(HEADER)) + ", " + MARK : MARK);
    }
}
