/** Replays an access log through the real routes and the in-memory store, on the log's own clock. */
@NullMarked
package dev.sluice.app.simulate;

import org.jspecify.annotations.NullMarked;
