/** A Eureka server that tests start. */
@NullMarked
package dev.sluice.peers.eureka;

import org.jspecify.annotations.NullMarked;
