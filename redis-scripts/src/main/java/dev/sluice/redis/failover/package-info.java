/** What stands between requests and Redis: remembered refusals, and the outage policy. */
@NullMarked
package dev.sluice.redis.failover;

import org.jspecify.annotations.NullMarked;
