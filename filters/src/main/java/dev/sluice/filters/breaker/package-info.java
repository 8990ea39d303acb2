/** Circuit breakers on Resilience4j, judged by what upstreams do and by nothing else. */
@NullMarked
package dev.sluice.filters.breaker;

import org.jspecify.annotations.NullMarked;
