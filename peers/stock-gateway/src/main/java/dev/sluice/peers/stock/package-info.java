/** The stock gateway, with the one bean that its rate limiter cannot do without. */
@NullMarked
package dev.sluice.peers.stock;

import org.jspecify.annotations.NullMarked;
