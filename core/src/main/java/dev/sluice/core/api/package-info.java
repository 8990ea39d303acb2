/** Limits inside a service, with no gateway and no Spring. Start at {@link dev.sluice.core.api.Limits}. */
@NullMarked
package dev.sluice.core.api;

import org.jspecify.annotations.NullMarked;
