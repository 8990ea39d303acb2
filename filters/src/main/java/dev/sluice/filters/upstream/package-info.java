/** Watches each call to an upstream, whichever filter makes it: its URL, headers, deadline, outcome and body. */
@NullMarked
package dev.sluice.filters.upstream;

import org.jspecify.annotations.NullMarked;
