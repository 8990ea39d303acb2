/** Verifies bearer tokens, and keeps the issuer's keys fresh. */
@NullMarked
package dev.sluice.engine.token;

import org.jspecify.annotations.NullMarked;
