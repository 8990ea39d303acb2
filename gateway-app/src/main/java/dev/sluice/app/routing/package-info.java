/** Finds a request's route in time that does not grow with their number, and runs its prebuilt chain of filters. */
@NullMarked
package dev.sluice.app.routing;

import org.jspecify.annotations.NullMarked;
