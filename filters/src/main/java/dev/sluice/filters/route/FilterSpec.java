package dev.sluice.filters.route;

import dev.sluice.filters.config.Args;

/**
 * One use of a Sluice filter.
 *
 * @param isDefault whether it stands under {@code default-filters}
 */
public record FilterSpec(Args args, RouteDraft route, boolean isDefault) {}
