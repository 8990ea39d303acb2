/** The routes in use: which one takes a request, and which others it resembles. */
@NullMarked
package dev.sluice.filters.routing;

import org.jspecify.annotations.NullMarked;
