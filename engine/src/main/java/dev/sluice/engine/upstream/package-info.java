/** What an upstream is told about the way that a request has come. */
@NullMarked
package dev.sluice.engine.upstream;

import org.jspecify.annotations.NullMarked;
