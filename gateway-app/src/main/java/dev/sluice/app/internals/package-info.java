/** Each reliance of the distribution on what Spring or Reactor Netty does not document. {@code InternalsTest} fails
 * when an upgrade changes one. */
@NullMarked
package dev.sluice.app.internals;

import org.jspecify.annotations.NullMarked;
