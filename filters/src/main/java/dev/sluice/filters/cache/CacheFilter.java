package dev.sluice.filters.cache;

import static dev.sluice.filters.request.ExchangeView.contextOf;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.CLIENT_RESPONSE_CONN_ATTR;

import dev.sluice.engine.request.HarmlessHeaders;
import dev.sluice.engine.request.HeaderLists;
import dev.sluice.filters.request.ExchangeView;
import java.nio.ByteBuffer;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.factory.cache.CachedResponse;
import org.springframework.cloud.gateway.filter.factory.cache.LocalResponseCacheProperties;
import org.springframework.cloud.gateway.filter.factory.cache.LocalResponseCacheProperties.NoCacheStrategy;
import org.springframework.cloud.gateway.filter.factory.cache.postprocessor.AfterCacheExchangeMutator;
import org.springframework.cloud.gateway.filter.factory.cache.postprocessor.RemoveHeadersAfterCacheExchangeMutator;
import org.springframework.cloud.gateway.filter.factory.cache.postprocessor.SetCacheDirectivesByMaxAgeAfterCacheExchangeMutator;
import org.springframework.cloud.gateway.filter.factory.cache.postprocessor.SetMaxAgeHeaderAfterCacheExchangeMutator;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.HttpStatus;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.util.unit.DataSize;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/**
 * Stands in for the later filters and the upstream when it has their response. The earlier filters run for every
 * request, and treat a cached response like any other. It needs {@link #recorder} on its route.
 */
public final class CacheFilter implements GatewayFilter {
    private static final Set<HttpStatusCode> KEPT_STATUSES = Set.of(HttpStatus.OK, HttpStatus.MOVED_PERMANENTLY);

    private final CacheStore store;
    private final boolean noCacheUpdates;
    private final List<AfterCacheExchangeMutator> freshnessHeaders;

    /** What is null comes from the defaults. */
    public CacheFilter(@Nullable Duration timeToLive, @Nullable DataSize size, LocalResponseCacheProperties defaults) {
        Duration lifetime = requireNonNullElse(timeToLive, defaults.getTimeToLive());
        DataSize bound = size == null ? defaults.getSize() : size;
        this.store = new CacheStore(lifetime, bound == null ? Long.MAX_VALUE : bound.toBytes());
        this.noCacheUpdates = defaults.getRequest().getNoCacheStrategy() == NoCacheStrategy.UPDATE_CACHE_ENTRY;
        this.freshnessHeaders = List.of(
                new RemoveHeadersAfterCacheExchangeMutator(HttpHeaders.PRAGMA, HttpHeaders.EXPIRES),
                new SetMaxAgeHeaderAfterCacheExchangeMutator(lifetime, Clock.systemUTC(), !noCacheUpdates),
                new SetCacheDirectivesByMaxAgeAfterCacheExchangeMutator());
    }

    /** Copies and writes bodies. A body is written ahead of all the route's filters, so this cannot stand among them. */
    public static GatewayFilter recorder() {
        return (exchange, chain) -> {
            if (!HttpMethod.GET.equals(exchange.getRequest().getMethod())) {
                return chain.filter(exchange);
            }
            CachingResponse response = new CachingResponse(exchange.getResponse(), contextOf(exchange));
            return chain.filter(exchange.mutate().response(response).build()).then(Mono.defer(response::writeHit));
        };
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        ExchangeView request = ExchangeView.of(exchange);
        CachingResponse response = CachingResponse.claim(exchange.getResponse(), this);
        List<String> directives = tokens(exchange.getRequest().getHeaders(), HttpHeaders.CACHE_CONTROL);
        boolean reload = directives.contains("no-cache");
        if (response == null || !isPlainRead(exchange) || forbidsKeeping(directives) || (reload && !noCacheUpdates)) {
            return chain.filter(exchange);
        }
        List<String> key = CacheKeys.of(request);
        CacheStore.Response hit = reload ? null : find(key, exchange);
        if (hit != null && response.answerWith(hit.body())) {
            response.setStatusCode(hit.status());
            response.getHeaders().addAll(hit.headers());
            stateFreshness(exchange, hit.status(), hit.received());
            return Mono.empty();
        }
        HttpHeaders earlier = HttpHeaders.copyOf(response.getHeaders());
        Supplier<Optional<Consumer<ByteBuffer>>> keeper = SingletonSupplier.of(() -> keeper(key, earlier, exchange));
        response.offerTo(keeper, store.maxBodyBytes());
        return chain.filter(exchange).doOnSuccess(done -> {
            // An upstream's headers are taken now, before the earlier filters change them.
            if (!response.isCommitted() && exchange.getAttribute(CLIENT_RESPONSE_CONN_ATTR) != null) {
                requireNonNull(keeper.get());
            }
        });
    }

    private static boolean isPlainRead(ServerWebExchange exchange) {
        HttpHeaders headers = exchange.getRequest().getHeaders();
        return !ServerWebExchangeUtils.isAlreadyRouted(exchange)
                && !ExchangeView.of(exchange).hasBody()
                && !headers.containsHeader(HttpHeaders.RANGE)
                && !headers.containsHeader(HttpHeaders.UPGRADE);
    }

    private CacheStore.@Nullable Response find(List<String> key, ServerWebExchange exchange) {
        CacheStore.Entry entry = store.get(key);
        if (entry instanceof CacheStore.Vary vary) {
            entry = store.get(CacheKeys.varying(key, vary.names(), ExchangeView.of(exchange)));
        }
        return entry instanceof CacheStore.Response response ? response : null;
    }

    /** What stores the response once its body is whole; empty if it may not be kept. */
    private Optional<Consumer<ByteBuffer>> keeper(List<String> key, HttpHeaders earlier, ServerWebExchange exchange) {
        ServerHttpResponse response = exchange.getResponse();
        HttpStatusCode status = requireNonNullElse(response.getStatusCode(), HttpStatus.OK);
        HttpHeaders headers = added(earlier, response.getHeaders());
        List<String> vary = tokens(response.getHeaders(), HttpHeaders.VARY);
        if (!KEPT_STATUSES.contains(status)
                || headers.containsHeader(HttpHeaders.SET_COOKIE)
                || vary.contains("*")
                || forbidsKeeping(tokens(headers, HttpHeaders.CACHE_CONTROL))
                || tokens(headers, HttpHeaders.CACHE_CONTROL).contains("no-cache")) {
            return Optional.empty();
        }
        Instant now = Instant.now();
        stateFreshness(exchange, status, now);
        return Optional.of(body -> {
            if (!vary.isEmpty()) {
                store.put(key, new CacheStore.Vary(vary));
            }
            store.put(
                    CacheKeys.varying(key, vary, ExchangeView.of(exchange)),
                    new CacheStore.Response(status, headers, now, body));
        });
    }

    /** Sets {@code Cache-Control} as the stock cache does, but keeps caches in front from sharing one caller's copy. */
    private void stateFreshness(ServerWebExchange exchange, HttpStatusCode status, Instant received) {
        CachedResponse dated = CachedResponse.create(status).timestamp(received).build();
        freshnessHeaders.forEach(change -> change.accept(exchange, dated));
        HttpHeaders headers = exchange.getResponse().getHeaders();
        if (!tokens(headers, HttpHeaders.CACHE_CONTROL).contains("public")
                && !HarmlessHeaders.signsOfCaller(contextOf(exchange).original())
                        .isEmpty()) {
            headers.setCacheControl(String.join(", ", headers.getOrEmpty(HttpHeaders.CACHE_CONTROL)) + ", private");
        }
    }

    /** Without the framing, and without what CORS and earlier filters had set for this one caller. */
    private static HttpHeaders added(HttpHeaders earlier, HttpHeaders all) {
        HttpHeaders added = new HttpHeaders();
        all.forEach((name, values) -> values.stream()
                .filter(value -> !earlier.containsHeaderValue(name, value))
                .forEach(value -> added.add(name, value)));
        added.remove(HttpHeaders.TRANSFER_ENCODING);
        added.remove(HttpHeaders.CONTENT_LENGTH);
        return added;
    }

    private static boolean forbidsKeeping(List<String> directives) {
        return directives.contains("private") || directives.contains("no-store");
    }

    private static List<String> tokens(HttpHeaders headers, String name) {
        return HeaderLists.names(headers.getOrEmpty(name));
    }
}
