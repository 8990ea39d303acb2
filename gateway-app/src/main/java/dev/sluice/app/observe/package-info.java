/** What the gateway tells its operators: metrics, spans, the access log and the most-refused callers. */
@NullMarked
package dev.sluice.app.observe;

import org.jspecify.annotations.NullMarked;
