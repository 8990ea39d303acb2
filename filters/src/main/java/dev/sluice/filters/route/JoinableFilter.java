package dev.sluice.filters.route;

import org.springframework.cloud.gateway.filter.GatewayFilter;

/** A filter that does better work as one with its neighbours of the same kind. */
public interface JoinableFilter extends GatewayFilter {
    JoinableFilter join(JoinableFilter next);
}
