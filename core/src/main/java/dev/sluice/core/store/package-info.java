/** The contract between limits and wherever their counters live: charges go in, a decision comes out. */
@NullMarked
package dev.sluice.core.store;

import org.jspecify.annotations.NullMarked;
