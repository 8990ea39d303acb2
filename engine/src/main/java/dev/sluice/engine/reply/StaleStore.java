package dev.sluice.engine.reply;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.core.store.CounterId;
import dev.sluice.engine.key.Key;
import dev.sluice.engine.request.HarmlessHeaders;
import dev.sluice.engine.request.HeaderLists;
import dev.sluice.engine.request.RequestView;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The last good responses on this node. */
public final class StaleStore {
    private static final long MAX_TOTAL_BYTES =
            Math.min(64L << 20, Runtime.getRuntime().maxMemory() / 8);
    /** The list of resources takes a fifth of the total. */
    private static final long RESOURCE_LIST_BYTES = MAX_TOTAL_BYTES / 5;

    private static final int RESOURCE_BYTES = 256;
    private static final Set<String> READS = Set.of("GET", "HEAD", "OPTIONS", "TRACE");
    /** These say that the resource is gone, or is no longer this caller's to see. */
    private static final Set<Integer> REVOKING = Set.of(401, 403, 404, 410);

    /** One host and path. Its id is in the key of each of its copies, so forgetting it makes them all unreachable. */
    private static final class Resource {
        final String id = Long.toString(ThreadLocalRandom.current().nextLong());
        volatile List<String> vary = List.of();
        volatile long droppedNanos = System.nanoTime();
    }

    private final Cache<CounterId, Resource> resources = Caffeine.newBuilder()
            .maximumSize(RESOURCE_LIST_BYTES / RESOURCE_BYTES)
            .executor(Runnable::run)
            .build();
    private final Cache<CounterId, StaleCopy> copies = Caffeine.newBuilder()
            .maximumWeight(MAX_TOTAL_BYTES - RESOURCE_LIST_BYTES)
            .<CounterId, StaleCopy>weigher((key, copy) -> copy.weight())
            .executor(Runnable::run)
            .build();

    /** All that tells one GET from another, taken before the route's filters change the request. */
    public final class Lookup {
        private final RequestView request;
        private final Resource resource;
        private final List<String> identity;
        private final List<String> caller;
        private final long startNanos;

        private Lookup(RequestView request, String route, List<Key> keys) {
            this.request = request;
            this.resource = resources.get(resourceId(request.uri()), first -> new Resource());
            this.identity = new ArrayList<>(List.of(route, request.uri().toString(), resource.id));
            keys.forEach(key -> identity.add(key.counter().toHex()));
            this.caller = HarmlessHeaders.signsOfCaller(request);
            this.startNanos = System.nanoTime();
        }

        /** The caller's own copy, else a public one. */
        public @Nullable StaleCopy find(Duration maxAge) {
            return Stream.of(false, true)
                    .map(isPublic -> copies.getIfPresent(key(resource.vary, isPublic)))
                    .filter(copy -> copy != null && copy.age().compareTo(maxAge) <= 0)
                    .findFirst()
                    .orElse(null);
        }

        /** After some statuses, drops each copy that this request could be given. */
        public void noteStatus(int status) {
            if (REVOKING.contains(status)) {
                resource.droppedNanos = System.nanoTime();
                copies.invalidateAll(List.of(key(resource.vary, false), key(resource.vary, true)));
            }
        }

        /** HTTP lets a shared cache keep the answer to a request with credentials only if it is public. */
        boolean allowsCopy(boolean isPublic) {
            return !HeaderLists.names(request.headers("Cache-Control")).contains("no-store")
                    && (isPublic || (request.header("Authorization") == null && request.header("Cookie") == null));
        }

        void keep(List<String> vary, boolean isPublic, StaleCopy copy) {
            // A slow reader's response may end after a newer one has said that the resource is gone.
            if (startNanos - resource.droppedNanos < 0) {
                return;
            }
            resource.vary = vary;
            copies.put(key(vary, isPublic), copy);
            if (isPublic) {
                copies.invalidate(key(vary, false));
            }
        }

        private CounterId key(List<String> vary, boolean isPublic) {
            List<String> parts = new ArrayList<>(identity);
            vary.forEach(name -> parts.add(HarmlessHeaders.valueToVaryBy(request, name)));
            parts.add(isPublic ? "public" : "own");
            if (!isPublic) {
                parts.addAll(caller);
            }
            return CounterId.of(parts.toArray(String[]::new));
        }
    }

    /** The route's name must change with its upstream. The keys are those of its limits. */
    public Lookup lookUp(RequestView original, String route, List<Key> keys) {
        return new Lookup(original, route, keys);
    }

    /** An upstream has answered on any route. A successful write outdates every copy of its resource. */
    public void noteAnswer(RequestView original, String sentMethod, int status) {
        if (status < 400 && !READS.contains(sentMethod) && resources.estimatedSize() > 0) {
            resources.invalidate(resourceId(original.uri()));
        }
    }

    private static CounterId resourceId(URI uri) {
        return CounterId.of(uri.getRawAuthority().toLowerCase(Locale.ROOT), uri.getPath());
    }
}
