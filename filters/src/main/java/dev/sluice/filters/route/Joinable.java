package dev.sluice.filters.route;

import org.springframework.cloud.gateway.filter.GatewayFilter;

/** A filter that does better work as one with its neighbours of the same kind. */
public interface Joinable extends GatewayFilter {
    Joinable join(Joinable next);
}
