package dev.sluice.filters.route;

import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.factory.GatewayFilterFactory;
import reactor.core.publisher.Mono;

/** A factory that reads its own arguments strictly, in place of Spring's lenient binding. */
public interface SluiceFilterFactory extends GatewayFilterFactory<FilterSpec> {
    /** Stands in for a filter whose arguments have problems. Its routes never serve. */
    GatewayFilter INVALID = (exchange, chain) -> Mono.error(new IllegalStateException("invalid filter"));

    /** Whether the shortcut's last field is free text that may hold commas. */
    default boolean shortcutEndsInText() {
        return false;
    }

    @Override
    default Class<FilterSpec> getConfigClass() {
        return FilterSpec.class;
    }
}
