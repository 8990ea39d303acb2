/** Reads the raw configuration strictly, keeping each value's file and line, and collects every problem. */
@NullMarked
package dev.sluice.filters.config;

import org.jspecify.annotations.NullMarked;
