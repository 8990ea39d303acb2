/** Lets routes written for the stock gateway's RequestRateLimiter run on Sluice's limits. */
@NullMarked
package dev.sluice.filters.migration;

import org.jspecify.annotations.NullMarked;
