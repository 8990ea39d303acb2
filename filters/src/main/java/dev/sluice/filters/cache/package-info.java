/** {@code LocalResponseCache}, in its place among the filters, for each caller apart, and bounded in memory. */
@NullMarked
package dev.sluice.filters.cache;

import org.jspecify.annotations.NullMarked;
