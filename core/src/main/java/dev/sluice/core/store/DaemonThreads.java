package dev.sluice.core.store;

import java.util.concurrent.ThreadFactory;

/** Plain daemon threads. Netty's factory would mark them as threads that must never block. */
public final class DaemonThreads {
    private DaemonThreads() {}

    public static ThreadFactory named(String name) {
        return task -> {
            Thread thread = new Thread(task, name);
            thread.setDaemon(true);
            return thread;
        };
    }
}
