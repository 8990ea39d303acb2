/** What the admin port serves, and to whom. */
@NullMarked
package dev.sluice.app.admin;

import org.jspecify.annotations.NullMarked;
