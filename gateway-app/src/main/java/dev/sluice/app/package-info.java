/** The distribution's entry point and commands. */
@NullMarked
package dev.sluice.app;

import org.jspecify.annotations.NullMarked;
