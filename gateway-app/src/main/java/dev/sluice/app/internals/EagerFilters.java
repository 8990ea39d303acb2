package dev.sluice.app.internals;

import dev.sluice.filters.Pipeline;
import dev.sluice.filters.limit.LimitFilter;
import java.util.List;
import org.springframework.cloud.gateway.filter.AdaptCachedBodyGlobalFilter;
import org.springframework.cloud.gateway.filter.ForwardPathFilter;
import org.springframework.cloud.gateway.filter.ForwardRoutingFilter;
import org.springframework.cloud.gateway.filter.LoadBalancerServiceInstanceCookieFilter;
import org.springframework.cloud.gateway.filter.ReactiveLoadBalancerClientFilter;
import org.springframework.cloud.gateway.filter.RemoveCachedBodyFilter;
import org.springframework.cloud.gateway.filter.WeightCalculatorWebFilter;
import org.springframework.core.DecoratingProxy;

/** Says which filters may call the next one at once, with no deferring operator between. */
public final class EagerFilters {
    /** Each is known to subscribe to the rest of its chain once, as soon as it has asked for it. Others may retry. */
    private static final List<Class<?>> KNOWN = List.of(
            Pipeline.WebStep.class,
            Pipeline.GlobalStep.class,
            LimitFilter.class,
            WeightCalculatorWebFilter.class,
            RemoveCachedBodyFilter.class,
            AdaptCachedBodyGlobalFilter.class,
            ForwardPathFilter.class,
            ForwardRoutingFilter.class,
            ReactiveLoadBalancerClientFilter.class,
            LoadBalancerServiceInstanceCookieFilter.class);

    private EagerFilters() {}

    /** A global filter may be inside the stock gateway's adapter. */
    public static boolean includes(Object filter) {
        Class<?> type = filter instanceof DecoratingProxy global ? global.getDecoratedClass() : filter.getClass();
        return KNOWN.stream().anyMatch(known -> known.isAssignableFrom(type));
    }
}
