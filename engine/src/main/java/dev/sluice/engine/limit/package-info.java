/** A limit as it is configured, and what it asks of one request. */
@NullMarked
package dev.sluice.engine.limit;

import org.jspecify.annotations.NullMarked;
