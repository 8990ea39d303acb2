package dev.sluice.filters.queue;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.springframework.cloud.gateway.route.Route;

/** Something that is worked out once for each queueing limit of a route, and dropped with the route. */
final class PerRouteCache<T> {
    private final Cache<Route, Map<String, T>> values =
            Caffeine.newBuilder().weakKeys().executor(Runnable::run).build();

    /** The value must not refer to the route. */
    T get(Route route, String limit, Supplier<T> value) {
        return values.get(route, unseen -> new ConcurrentHashMap<>()).computeIfAbsent(limit, name -> value.get());
    }
}
