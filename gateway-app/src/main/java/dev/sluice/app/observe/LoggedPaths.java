package dev.sluice.app.observe;

import dev.sluice.engine.queue.Tickets;
import java.net.URI;
import java.util.regex.Pattern;

/** A request's path as logs and spans show it. Whoever knows a queued request's address may read its outcome. */
final class LoggedPaths {
    private static final String QUEUE = Tickets.PATH;

    private static final Pattern SESSION = Pattern.compile("(?i);jsessionid=[^/;]*");

    private LoggedPaths() {}

    static String of(URI uri) {
        if (!uri.getPath().contains(QUEUE)) {
            return SESSION.matcher(uri.getRawPath()).replaceAll("");
        }
        // A base path is kept, unless escapes hide where it ends.
        return uri.getRawPath().substring(0, Math.max(0, uri.getRawPath().indexOf(QUEUE))) + QUEUE + "TICKET";
    }
}
