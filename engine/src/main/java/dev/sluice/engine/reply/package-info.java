/** The answers that the gateway gives by itself: problems, fixed responses and stale copies. */
@NullMarked
package dev.sluice.engine.reply;

import org.jspecify.annotations.NullMarked;
