/** Takes one request through its limits: the decision, any wait for a rate or a slot, and the refunds. */
@NullMarked
package dev.sluice.core.admission;

import org.jspecify.annotations.NullMarked;
