/** Reads from a request whose it is: the parts of a key expression, and the verified token behind some of them. */
@NullMarked
package dev.sluice.filters.key;

import org.jspecify.annotations.NullMarked;
