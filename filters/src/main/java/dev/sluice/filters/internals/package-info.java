/** Each reliance of the filters on what Spring or Reactor Netty does not document. {@code InternalsTest} fails when
 * an upgrade changes one. */
@NullMarked
package dev.sluice.filters.internals;

import org.jspecify.annotations.NullMarked;
