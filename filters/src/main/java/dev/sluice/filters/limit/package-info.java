/** Rate and concurrency limits on a route: their arguments, the decision on a request, and the headers that report it. */
@NullMarked
package dev.sluice.filters.limit;

import org.jspecify.annotations.NullMarked;
