/** What a limit allows: rates, periods, and one record for each algorithm's numbers. */
@NullMarked
package dev.sluice.core.quota;

import org.jspecify.annotations.NullMarked;
