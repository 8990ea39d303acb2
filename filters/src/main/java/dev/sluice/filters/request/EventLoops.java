package dev.sluice.filters.request;

import io.netty.channel.EventLoop;
import reactor.netty.http.HttpResources;

/** Keeps work on its event loop. */
public final class EventLoops {
    private EventLoops() {}

    /** One of the server's own loops, so that with a single loop no work changes threads. */
    public static EventLoop ofServer() {
        return HttpResources.get().onServer(HttpResources.DEFAULT_NATIVE).next();
    }

    /** Runs the task on the loop: at once if that is the current thread. */
    public static void run(EventLoop loop, Runnable task) {
        if (loop.inEventLoop()) {
            task.run();
        } else {
            loop.execute(task);
        }
    }
}
