/** The one forwarding path: plain Netty channels, pooled on each event loop, under the stock httpclient settings. */
@NullMarked
package dev.sluice.app.forward;

import org.jspecify.annotations.NullMarked;
