/** What the engine knows of a request: its view, its client, its path and the memory that it may hold. */
@NullMarked
package dev.sluice.engine.request;

import org.jspecify.annotations.NullMarked;
