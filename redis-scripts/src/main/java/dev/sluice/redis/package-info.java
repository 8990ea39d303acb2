/** The store that nodes share: Lua scripts, called in batches over Lettuce, with leases and reconnection. */
@NullMarked
package dev.sluice.redis;

import org.jspecify.annotations.NullMarked;
