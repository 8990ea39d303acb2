package dev.sluice.filters.reply;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.core.store.CounterId;
import dev.sluice.filters.key.Key;
import dev.sluice.filters.request.HarmlessHeaders;
import dev.sluice.filters.request.RequestContext;
import dev.sluice.filters.upstream.Attempts;
import java.net.URI;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.core.Ordered;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.SslInfo;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** The last good responses on this node. As a global filter, it drops those that a write on any route has outdated. */
public final class StaleStore implements GlobalFilter, Ordered {
    static final int MAX_BODY_BYTES = 1 << 20;

    private static final String LOOKUP = StaleStore.class.getName();
    private static final long MAX_TOTAL_BYTES =
            Math.min(64L << 20, Runtime.getRuntime().maxMemory() / 8);
    /** The list of resources takes a fifth of the total. */
    private static final long RESOURCE_LIST_BYTES = MAX_TOTAL_BYTES / 5;

    private static final int RESOURCE_BYTES = 256;

    private static final Set<HttpMethod> READS =
            Set.of(HttpMethod.GET, HttpMethod.HEAD, HttpMethod.OPTIONS, HttpMethod.TRACE);

    /** One host and path. Its id is in the key of each of its copies, so forgetting it orphans them all. */
    private static final class Version {
        final String id = Long.toString(ThreadLocalRandom.current().nextLong());
        volatile List<String> vary = List.of();
        volatile long droppedNanos = System.nanoTime();
    }

    /**
     * All that tells one GET from another, taken before the route's filters change the request.
     *
     * @param caller all that the upstream might know the caller by
     */
    record Lookup(
            Version version, List<String> identity, List<String> caller, HttpHeaders requestHeaders, long startNanos) {
        /** HTTP lets a shared cache keep the answer to such a request only if it is public. */
        boolean hasCredentials() {
            return requestHeaders.containsHeader(HttpHeaders.AUTHORIZATION)
                    || requestHeaders.containsHeader(HttpHeaders.COOKIE);
        }

        private CounterId key(List<String> vary, boolean isPublic) {
            List<String> parts = new ArrayList<>(identity);
            parts.add(version.id);
            vary.forEach(name -> parts.add(name + ":" + String.join("\n", requestHeaders.getOrEmpty(name))));
            parts.add(isPublic ? "public" : "own");
            if (!isPublic) {
                parts.addAll(caller);
            }
            return CounterId.of(parts.toArray(String[]::new));
        }
    }

    private final Cache<CounterId, Version> versions = Caffeine.newBuilder()
            .maximumSize(RESOURCE_LIST_BYTES / RESOURCE_BYTES)
            .executor(Runnable::run)
            .build();
    private final Cache<CounterId, StaleCopy> copies = Caffeine.newBuilder()
            .maximumWeight(MAX_TOTAL_BYTES - RESOURCE_LIST_BYTES)
            .<CounterId, StaleCopy>weigher((key, copy) -> copy.weight())
            .executor(Runnable::run)
            .build();

    @Override
    public int getOrder() {
        return 0;
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        if (READS.contains(exchange.getRequest().getMethod()) || versions.estimatedSize() == 0) {
            return chain.filter(exchange);
        }
        return chain.filter(exchange).doOnSuccess(done -> {
            Attempts.Result result = Attempts.of(exchange).latest();
            if (result != null && result.status() != null && !result.status().isError()) {
                versions.invalidate(
                        resource(RequestContext.of(exchange).original().getURI()));
            }
        });
    }

    Lookup begin(ServerWebExchange exchange, String routeId, List<Key> callers) {
        ServerHttpRequest request = RequestContext.of(exchange).original();
        List<String> identity =
                new ArrayList<>(List.of(routeId, request.getURI().toString()));
        callers.forEach(caller -> identity.add(caller.counter().toHex()));
        Version version = versions.get(resource(request.getURI()), key -> new Version());
        Lookup lookup = new Lookup(version, identity, caller(request), request.getHeaders(), System.nanoTime());
        exchange.getAttributes().put(LOOKUP, lookup);
        return lookup;
    }

    void keep(Lookup lookup, List<String> vary, boolean isPublic, StaleCopy copy) {
        // A slow reader's response may end after a newer one has said that the resource is gone.
        if (lookup.startNanos() - lookup.version().droppedNanos < 0) {
            return;
        }
        lookup.version().vary = vary;
        copies.put(lookup.key(vary, isPublic), copy);
        if (isPublic) {
            copies.invalidate(lookup.key(vary, false));
        }
    }

    /** Drops each copy that this request could be given. */
    void drop(Lookup lookup) {
        lookup.version().droppedNanos = System.nanoTime();
        List<String> vary = lookup.version().vary;
        copies.invalidateAll(List.of(lookup.key(vary, false), lookup.key(vary, true)));
    }

    /** The caller's own copy, else a public one. It is held until the request ends. */
    @Nullable
    StaleCopy find(ServerWebExchange exchange, Duration maxAge) {
        Lookup lookup = exchange.getAttribute(LOOKUP);
        if (lookup == null) {
            return null;
        }
        List<String> vary = lookup.version().vary;
        return Stream.of(false, true)
                .map(isPublic -> copies.getIfPresent(lookup.key(vary, isPublic)))
                .filter(copy -> copy != null && copy.age().compareTo(maxAge) <= 0)
                .findFirst()
                .filter(copy -> copy.tryHoldFor(RequestContext.of(exchange)))
                .orElse(null);
    }

    private static List<String> caller(ServerHttpRequest request) {
        List<String> signs = new ArrayList<>(HarmlessHeaders.others(request.getHeaders()));
        SslInfo tls = request.getSslInfo();
        X509Certificate[] chain = tls == null ? null : tls.getPeerCertificates();
        if (chain != null && chain.length > 0) {
            signs.add(chain[0].getIssuerX500Principal() + " " + chain[0].getSerialNumber());
        }
        return signs;
    }

    private static CounterId resource(URI uri) {
        return CounterId.of(uri.getRawAuthority().toLowerCase(Locale.ROOT), uri.getPath());
    }
}
