/** Holds a request to the limits of the route that an upstream could take it for, as it takes /LOGIN for /login. */
@NullMarked
package dev.sluice.filters.spelling;

import org.jspecify.annotations.NullMarked;
