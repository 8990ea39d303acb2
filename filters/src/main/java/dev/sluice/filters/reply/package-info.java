/** The answers that the gateway gives in an upstream's place: fixed, redirected, forwarded or stale. */
@NullMarked
package dev.sluice.filters.reply;

import org.jspecify.annotations.NullMarked;
