package dev.sluice.filters;

import java.util.Map;
import org.springframework.cloud.gateway.filter.ratelimit.AbstractRateLimiter;
import reactor.core.publisher.Mono;

/** A host's own limiter, which refuses everyone and names their key. */
final class Closed extends AbstractRateLimiter<Object> {
    Closed() {
        super(Object.class, "closed", null);
    }

    @Override
    public Mono<Response> isAllowed(String routeId, String key) {
        return Mono.just(new Response(false, Map.of("X-Closed", key)));
    }
}
