/** Every algorithm in Java, for a gateway without Redis and for outages. Each meter has a twin in Lua. */
@NullMarked
package dev.sluice.core.memory;

import org.jspecify.annotations.NullMarked;
