package dev.sluice.engine.reply;

import dev.sluice.engine.request.MemoryBudget;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.commons.lang3.Strings;
import org.jspecify.annotations.Nullable;

/** One kept response. Every good response replaces one, so it is few objects: its headers are lines of one string. */
public final class StaleCopy implements ReplyChoice {
    /** The most that a slow reader has in a network buffer, since each part is written when the last has left. */
    static final int PART_BYTES = 16 * 1024;

    static final int PART_OVERHEAD_BYTES = 32;

    private static final int OVERHEAD_BYTES = 512;

    private final String headerLines;
    private final List<byte[]> parts;
    private final int bodyBytes;
    private final long bornNanos;
    private int readers;
    private MemoryBudget.@Nullable Reservation whileRead;

    StaleCopy(String headerLines, List<byte[]> parts, int bodyBytes, Duration age) {
        this.headerLines = headerLines;
        this.parts = parts;
        this.bodyBytes = bodyBytes;
        this.bornNanos = System.nanoTime() - age.toNanos();
    }

    static boolean isCorsHeader(String name) {
        return Strings.CI.startsWith(name, "Access-Control-");
    }

    Duration age() {
        return Duration.ofNanos(System.nanoTime() - bornNanos);
    }

    /** With {@code Age} and {@code Content-Length}. */
    public Map<String, List<String>> headers(boolean withCors) {
        Map<String, List<String>> headers = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        headerLines
                .lines()
                .map(line -> line.split(":", 2))
                .filter(header -> withCors || !isCorsHeader(header[0]))
                .forEach(header -> headers.computeIfAbsent(header[0], first -> new ArrayList<>(1))
                        .add(header[1]));
        headers.put("Age", List.of(Long.toString(age().toSeconds())));
        headers.put("Content-Length", List.of(Integer.toString(bodyBytes)));
        return headers;
    }

    public List<byte[]> parts() {
        return parts;
    }

    int weight() {
        return bodyBytes + parts.size() * PART_OVERHEAD_BYTES + OVERHEAD_BYTES + headerLines.length();
    }

    /** Readers keep a copy alive after the cache has let it go, so it comes from the budget, once for all of them. */
    public synchronized boolean tryHold() {
        if (readers == 0 && parts.size() > 1) {
            whileRead = MemoryBudget.NODE.necessary();
            if (!whileRead.tryGrow(weight())) {
                return false;
            }
        }
        readers++;
        return true;
    }

    public synchronized void release() {
        if (--readers == 0 && whileRead != null) {
            whileRead.close();
            whileRead = null;
        }
    }
}
