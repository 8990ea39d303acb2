/** Decides about one request: whether its limits admit it, and which reply it gets if not. Nothing in this module
 * knows Spring. It reads a {@link dev.sluice.engine.request.RequestView} and returns values. */
@NullMarked
package dev.sluice.engine;

import org.jspecify.annotations.NullMarked;
