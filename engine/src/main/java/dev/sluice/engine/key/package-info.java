/** Reads from a request who is counted. */
@NullMarked
package dev.sluice.engine.key;

import org.jspecify.annotations.NullMarked;
