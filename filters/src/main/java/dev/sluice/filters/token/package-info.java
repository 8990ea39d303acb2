/** Verifies bearer tokens, against a shared secret or the issuer's published keys. */
@NullMarked
package dev.sluice.filters.token;

import org.jspecify.annotations.NullMarked;
