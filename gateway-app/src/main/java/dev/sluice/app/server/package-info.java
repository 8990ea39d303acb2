/** The server's side of the gateway: deadlines for clients, error answers, and starting and stopping without loss. */
@NullMarked
package dev.sluice.app.server;

import org.jspecify.annotations.NullMarked;
