/** Accepts requests that a limit has no room for, stores them sealed in Redis, and delivers them at its pace. */
@NullMarked
package dev.sluice.filters.queue;

import org.jspecify.annotations.NullMarked;
