/** The order of a request's steps. */
@NullMarked
package dev.sluice.filters;

import org.jspecify.annotations.NullMarked;
