/** The durable queue's rules: what is stored, when it is delivered, and what follows from each attempt. */
@NullMarked
package dev.sluice.engine.queue;

import org.jspecify.annotations.NullMarked;
