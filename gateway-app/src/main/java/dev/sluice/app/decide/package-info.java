/** Decision mode: the routes' rate limits answer another proxy, which then forwards or refuses the request itself. */
@NullMarked
package dev.sluice.app.decide;

import org.jspecify.annotations.NullMarked;
