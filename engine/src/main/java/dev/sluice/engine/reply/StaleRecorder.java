package dev.sluice.engine.reply;

import dev.sluice.engine.request.HeaderLists;
import dev.sluice.engine.request.MemoryBudget;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.math.NumberUtils;
import org.jspecify.annotations.Nullable;

/** Copies one good response as it streams. The copy is given up if it grows too large, or the memory budget is spent. */
public final class StaleRecorder {
    private static final int MAX_BODY_BYTES = 1 << 20;
    private static final int MAX_PARTS = 4096;
    private static final Set<String> FORBIDDING =
            Set.of("private", "no-store", "no-cache", "must-revalidate", "proxy-revalidate", "s-maxage");
    /** These describe one exchange, not the resource. */
    private static final Pattern NOT_KEPT = Pattern.compile("(?i)transfer-encoding|age|(x-)?ratelimit.*");

    private final MemoryBudget.Reservation memory;
    private final String headerLines;
    private final Duration age;
    private final Consumer<StaleCopy> keep;
    private final List<byte[]> parts = new ArrayList<>(1);
    private int bytes;
    private boolean givenUp;

    private StaleRecorder(MemoryBudget.Reservation memory, String headerLines, Duration age, Consumer<StaleCopy> keep) {
        this.memory = memory;
        this.headerLines = headerLines;
        this.age = age;
        this.keep = keep;
    }

    /**
     * Null unless the rules for shared caches allow a copy of a 200 with these headers.
     *
     * @param withCors false if its CORS headers are the gateway's own, and so for this one request
     */
    public static @Nullable StaleRecorder start(
            StaleStore.Lookup lookup,
            HttpHeaders headers,
            boolean withCors,
            Supplier<MemoryBudget.Reservation> memory) {
        List<String> directives = HeaderLists.names(headers.getAll(HttpHeaderNames.CACHE_CONTROL));
        List<String> vary = vary(headers);
        boolean isPublic = directives.contains("public");
        boolean mayKeep = NumberUtils.toLong(headers.get(HttpHeaderNames.CONTENT_LENGTH)) <= MAX_BODY_BYTES
                && !headers.contains(HttpHeaderNames.SET_COOKIE)
                && !vary.contains("*")
                && Collections.disjoint(directives, FORBIDDING)
                && lookup.allowsCopy(isPublic);
        Duration age = Duration.ofSeconds(Math.max(0, NumberUtils.toInt(headers.get(HttpHeaderNames.AGE))));
        return mayKeep
                ? new StaleRecorder(
                        memory.get(), headerLines(headers, withCors), age, copy -> lookup.keep(vary, isPublic, copy))
                : null;
    }

    public void append(ByteBuf part) {
        for (int at = part.readerIndex(); at < part.writerIndex() && !givenUp; at += StaleCopy.PART_BYTES) {
            int length = Math.min(StaleCopy.PART_BYTES, part.writerIndex() - at);
            if (bytes + length <= MAX_BODY_BYTES
                    && parts.size() < MAX_PARTS
                    && memory.tryGrow((long) length + StaleCopy.PART_OVERHEAD_BYTES)) {
                parts.add(ByteBufUtil.getBytes(part, at, length));
                bytes += length;
            } else {
                givenUp = true;
                release();
            }
        }
    }

    /** The body is whole. */
    public void finish() {
        if (!givenUp) {
            keep.accept(new StaleCopy(headerLines, List.copyOf(parts), bytes, age));
        }
        release();
    }

    private void release() {
        parts.clear();
        memory.close();
    }

    /** An upstream that names the allowed origin, or compresses, varies by the request whether it says so or not. */
    private static List<String> vary(HttpHeaders headers) {
        List<String> vary = new ArrayList<>(HeaderLists.names(headers.getAll(HttpHeaderNames.VARY)));
        if (!headers.get(HttpHeaderNames.ACCESS_CONTROL_ALLOW_ORIGIN, "*").equals("*")) {
            vary.add("origin");
        }
        if (headers.contains(HttpHeaderNames.CONTENT_ENCODING)) {
            vary.add("accept-encoding");
        }
        return vary;
    }

    private static String headerLines(HttpHeaders headers, boolean withCors) {
        StringBuilder lines = new StringBuilder(256);
        Matcher notKept = NOT_KEPT.matcher("");
        for (Map.Entry<String, String> header : headers) {
            String name = header.getKey();
            if (!notKept.reset(name).matches() && (withCors || !StaleCopy.isCorsHeader(name))) {
                lines.append(name).append(':').append(header.getValue()).append('\n');
            }
        }
        return lines.toString();
    }
}
