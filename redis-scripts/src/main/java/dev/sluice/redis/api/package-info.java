/** Opens the Java API's limits on a Redis that gateways and other services may share. */
@NullMarked
package dev.sluice.redis.api;

import org.jspecify.annotations.NullMarked;
