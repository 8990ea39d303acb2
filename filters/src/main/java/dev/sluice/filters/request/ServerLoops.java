package dev.sluice.filters.request;

import io.netty.channel.EventLoop;
import reactor.netty.http.HttpResources;

/** The server's own event loops. */
public final class ServerLoops {
    private ServerLoops() {}

    /** Work that runs on one of these changes no thread, where there is a single loop. */
    public static EventLoop next() {
        return HttpResources.get().onServer(HttpResources.DEFAULT_NATIVE).next();
    }
}
