/** What is established about a request before routing: its one path, its true client, and its state. */
@NullMarked
package dev.sluice.filters.request;

import org.jspecify.annotations.NullMarked;
