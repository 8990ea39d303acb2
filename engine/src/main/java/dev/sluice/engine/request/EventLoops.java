package dev.sluice.engine.request;

import io.netty.channel.EventLoop;

/** Keeps work on its event loop. */
public final class EventLoops {
    private EventLoops() {}

    /** Runs the task on the loop: at once if that is the current thread. */
    public static void run(EventLoop loop, Runnable task) {
        if (loop.inEventLoop()) {
            task.run();
        } else {
            loop.execute(task);
        }
    }
}
