/** The configuration file: finding it, and explaining why it cannot be used. */
@NullMarked
package dev.sluice.app.config;

import org.jspecify.annotations.NullMarked;
