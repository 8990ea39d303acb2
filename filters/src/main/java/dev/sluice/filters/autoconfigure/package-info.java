/** Wires Sluice into any Spring Cloud Gateway that has this module on its class path. */
@NullMarked
package dev.sluice.filters.autoconfigure;

import org.jspecify.annotations.NullMarked;
