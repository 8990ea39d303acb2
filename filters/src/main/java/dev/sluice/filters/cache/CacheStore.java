package dev.sluice.filters.cache;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Expiry;
import dev.sluice.core.store.CounterId;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatusCode;

/** One cache's entries. Those of all caches together take an eighth of the heap at most, whatever their own sizes. */
final class CacheStore {
    private static final long NODE_BYTES = Runtime.getRuntime().maxMemory() / 8;
    private static final long MAX_BODY_BYTES = Math.min(NODE_BYTES / 8, 1 << 28);
    private static final int ENTRY_OVERHEAD_BYTES = 512;
    private static final int HEADER_OVERHEAD_BYTES = 160;

    sealed interface Entry permits Response, Vary {
        int bytes();
    }

    record Response(HttpStatusCode status, HttpHeaders headers, Instant received, ByteBuffer body) implements Entry {
        @Override
        public int bytes() {
            return body.remaining() + headers.toString().length() + headers.size() * HEADER_OVERHEAD_BYTES;
        }
    }

    /** Stands where a response would, and names the request headers that choose among several. */
    record Vary(List<String> names) implements Entry {
        @Override
        public int bytes() {
            return names.toString().length() + names.size() * HEADER_OVERHEAD_BYTES;
        }
    }

    private record Held(Entry entry, int bytes, Duration timeToLive) {}

    private static final Cache<CounterId, Held> NODE = Caffeine.newBuilder()
            .maximumWeight(NODE_BYTES)
            .<CounterId, Held>weigher((key, held) -> held.bytes())
            .expireAfter(Expiry.<CounterId, Held>writing((key, held) -> held.timeToLive()))
            .executor(Runnable::run)
            .build();

    /** Puts each store's keys apart, so that a reloaded route starts afresh. */
    private final CounterId id = CounterId.of(UUID.randomUUID().toString());

    private final Duration timeToLive;
    private final long maxBytes;

    /** The sizes of this store's entries, kept only to hold them to a smaller bound than the node's. */
    private final @Nullable Cache<CounterId, Integer> sizes;

    CacheStore(Duration timeToLive, long maxBytes) {
        this.timeToLive = timeToLive;
        this.maxBytes = maxBytes;
        this.sizes = maxBytes >= NODE_BYTES
                ? null
                : Caffeine.newBuilder()
                        .maximumWeight(maxBytes)
                        .<CounterId, Integer>weigher((key, bytes) -> bytes)
                        .expireAfterWrite(timeToLive)
                        .<CounterId, Integer>evictionListener(
                                (key, bytes, cause) -> NODE.invalidate(requireNonNull(key)))
                        .executor(Runnable::run)
                        .build();
    }

    long maxBodyBytes() {
        return Math.min(maxBytes, MAX_BODY_BYTES);
    }

    @Nullable
    Entry get(List<String> key) {
        CounterId hash = hash(key);
        Held held = NODE.getIfPresent(hash);
        return held == null || (sizes != null && sizes.getIfPresent(hash) == null) ? null : held.entry();
    }

    void put(List<String> key, Entry entry) {
        CounterId hash = hash(key);
        int bytes = entry.bytes() + ENTRY_OVERHEAD_BYTES;
        NODE.put(hash, new Held(entry, bytes, timeToLive));
        if (sizes != null) {
            sizes.put(hash, bytes);
        }
    }

    private CounterId hash(List<String> key) {
        return CounterId.of(key.toArray(String[]::new)).under(id);
    }
}
