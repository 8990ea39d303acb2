package dev.sluice.filters.reply;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.sluice.core.store.Counter;
import dev.sluice.filters.key.Key;
import dev.sluice.filters.request.RequestState;
import dev.sluice.filters.upstream.Attempts;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.core.Ordered;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.HttpStatus;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** The last good responses on this node. As a global filter, it drops those that a write on any route has outdated. */
public final class StaleResponses implements GlobalFilter, Ordered {
    static final int MAX_BODY_BYTES = 1 << 20;

    private static final String LOOKUP = StaleResponses.class.getName();
    private static final long MAX_TOTAL_BYTES = 64L << 20;
    private static final int MAX_RESOURCES = 100_000;
    private static final int ENTRY_OVERHEAD_BYTES = 512;

    private static final Set<HttpMethod> READS =
            Set.of(HttpMethod.GET, HttpMethod.HEAD, HttpMethod.OPTIONS, HttpMethod.TRACE);

    /** One host and path. Its id is in the key of each of its entries, so forgetting it orphans them all. */
    private static final class Version {
        final String id = Long.toString(ThreadLocalRandom.current().nextLong());
        volatile List<String> vary = List.of();
    }

    /** All that tells one GET from another, taken before the route's filters change the request. */
    record Lookup(Version version, List<String> identity, HttpHeaders requestHeaders) {
        boolean hasCredentials() {
            return requestHeaders.containsHeader(HttpHeaders.AUTHORIZATION)
                    || requestHeaders.containsHeader(HttpHeaders.COOKIE);
        }

        private Counter key(List<String> vary) {
            List<String> parts = new ArrayList<>(identity);
            parts.add(version.id);
            vary.forEach(name -> parts.add(name + ":" + String.join("\n", requestHeaders.getOrEmpty(name))));
            return Counter.of(parts.toArray(String[]::new));
        }
    }

    /** Every good response replaces one, so it is few objects for the collector to move: a line for each header. */
    static final class Entry {
        private final String headerLines;
        private final byte[] body;
        private final boolean isPublic;
        private final long bornNanos;

        Entry(String headerLines, byte[] body, boolean isPublic, Duration age) {
            this.headerLines = headerLines;
            this.body = body;
            this.isPublic = isPublic;
            this.bornNanos = System.nanoTime() - age.toNanos();
        }

        Mono<Void> write(ServerHttpResponse response) {
            HttpHeaders headers = new HttpHeaders();
            headerLines.lines().map(line -> line.split(":", 2)).forEach(header -> headers.add(header[0], header[1]));
            response.getHeaders().putAll(headers);
            response.getHeaders().set(HttpHeaders.AGE, Long.toString(age().toSeconds()));
            return Fixed.write(response, HttpStatus.OK, body);
        }

        private Duration age() {
            return Duration.ofNanos(System.nanoTime() - bornNanos);
        }

        private int weight() {
            return body.length + ENTRY_OVERHEAD_BYTES + headerLines.length();
        }
    }

    private final Cache<Counter, Version> versions = Caffeine.newBuilder()
            .maximumSize(MAX_RESOURCES)
            .executor(Runnable::run)
            .build();
    private final Cache<Counter, Entry> entries = Caffeine.newBuilder()
            .maximumWeight(MAX_TOTAL_BYTES)
            .<Counter, Entry>weigher((key, entry) -> entry.weight())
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
                        resource(RequestState.of(exchange).original().getURI()));
            }
        });
    }

    Lookup begin(ServerWebExchange exchange, String routeId, List<Key> callers) {
        ServerHttpRequest request = RequestState.of(exchange).original();
        List<String> identity =
                new ArrayList<>(List.of(routeId, request.getURI().toString()));
        callers.forEach(caller -> identity.add(caller.counter().toHex()));
        Lookup lookup = new Lookup(
                versions.get(resource(request.getURI()), key -> new Version()), identity, request.getHeaders());
        exchange.getAttributes().put(LOOKUP, lookup);
        return lookup;
    }

    void keep(Lookup lookup, List<String> vary, Entry entry) {
        lookup.version().vary = vary;
        entries.put(lookup.key(vary), entry);
    }

    @Nullable
    Entry find(ServerWebExchange exchange, Duration maxAge) {
        Lookup lookup = exchange.getAttribute(LOOKUP);
        if (lookup == null) {
            return null;
        }
        Entry entry = entries.getIfPresent(lookup.key(lookup.version().vary));
        boolean usable =
                entry != null && entry.age().compareTo(maxAge) <= 0 && (entry.isPublic || !lookup.hasCredentials());
        return usable ? entry : null;
    }

    private static Counter resource(URI uri) {
        return Counter.of(uri.getRawAuthority().toLowerCase(Locale.ROOT), uri.getPath());
    }
}
