package dev.sluice.filters.limit;

import dev.sluice.filters.key.KeyPart;
import dev.sluice.filters.route.ConfiguredRoutes;
import dev.sluice.filters.route.JoinableFilter;
import java.util.List;
import java.util.stream.Stream;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** Adjacent limits, charged all or none in one decision. */
public final class LimitFilter implements JoinableFilter {
    private final List<Limit> limits;
    private final List<KeyPart> parts;
    private final LimitEnforcer enforcer;

    LimitFilter(List<Limit> limits, LimitEnforcer enforcer) {
        this.limits = limits;
        this.parts = limits.stream().flatMap(limit -> limit.parts().stream()).toList();
        this.enforcer = enforcer;
    }

    /** A route's rate and concurrency limits. */
    public static Stream<Limit> limitsOf(Route route) {
        return ConfiguredRoutes.filtersOf(route, LimitFilter.class).flatMap(filter -> filter.limits.stream());
    }

    public List<Limit> limits() {
        return limits;
    }

    @Override
    public JoinableFilter join(JoinableFilter next) {
        return new LimitFilter(
                Stream.concat(limits.stream(), ((LimitFilter) next).limits.stream())
                        .toList(),
                enforcer);
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        return KeyPart.whenPrepared(parts, exchange, () -> enforcer.enforce(limits, exchange, chain));
    }

    @Override
    public String toString() {
        return "Limits" + limits.stream().map(Limit::name).toList();
    }
}
