package dev.sluice.filters.reply;

import dev.sluice.filters.request.MemoryBudget;
import dev.sluice.filters.request.RequestContext;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.util.StringUtils;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** One kept response. Every good response replaces one, so it is few objects: its headers are lines of one string. */
final class StaleCopy {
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
        return StringUtils.startsWithIgnoreCase(name, "Access-Control-");
    }

    Duration age() {
        return Duration.ofNanos(System.nanoTime() - bornNanos);
    }

    int weight() {
        return bodyBytes + parts.size() * PART_OVERHEAD_BYTES + OVERHEAD_BYTES + headerLines.length();
    }

    /** Readers keep a copy alive after the cache has let it go, so it comes from the budget, once for all of them. */
    boolean tryHoldFor(RequestContext request) {
        if (parts.size() <= 1) {
            return true;
        }
        if (!addReader()) {
            return false;
        }
        request.atEnd(this::removeReader);
        return true;
    }

    Mono<Void> write(ServerHttpResponse response) {
        // The gateway's own CORS answer, where it has given one, is for this very request.
        boolean hasCors = response.getHeaders().containsHeader(HttpHeaders.ACCESS_CONTROL_ALLOW_ORIGIN);
        HttpHeaders headers = new HttpHeaders();
        headerLines
                .lines()
                .map(line -> line.split(":", 2))
                .filter(header -> !(hasCors && isCorsHeader(header[0])))
                .forEach(header -> headers.add(header[0], header[1]));
        response.getHeaders().putAll(headers);
        response.getHeaders().set(HttpHeaders.AGE, Long.toString(age().toSeconds()));
        response.getHeaders().setContentLength(bodyBytes);
        if (parts.size() <= 1) {
            return FixedResponse.write(response, HttpStatus.OK, parts.isEmpty() ? new byte[0] : parts.get(0));
        }
        response.setStatusCode(HttpStatus.OK);
        return response.writeAndFlushWith(
                Flux.fromIterable(parts).map(part -> Flux.just(part).map(response.bufferFactory()::wrap)));
    }

    private synchronized boolean addReader() {
        if (readers == 0) {
            whileRead = MemoryBudget.NODE.necessary();
            if (!whileRead.tryGrow(weight())) {
                return false;
            }
        }
        readers++;
        return true;
    }

    private synchronized void removeReader() {
        if (--readers == 0 && whileRead != null) {
            whileRead.close();
            whileRead = null;
        }
    }
}
