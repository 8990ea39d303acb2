/** Slows bodies to a rate that all of a key's connections share, by back-pressure alone. */
@NullMarked
package dev.sluice.filters.bandwidth;

import org.jspecify.annotations.NullMarked;
