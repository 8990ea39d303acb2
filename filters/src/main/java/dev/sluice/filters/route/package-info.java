/** Builds routes from the raw configuration, with stock and Sluice filters alike, and reports all that is wrong. */
@NullMarked
package dev.sluice.filters.route;

import org.jspecify.annotations.NullMarked;
