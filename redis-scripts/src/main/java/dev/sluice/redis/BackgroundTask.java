package dev.sluice.redis;

import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Blocking work that never runs twice at once. Requests that come while it runs make it run once more. */
final class BackgroundTask {
    private static final Logger LOG = LoggerFactory.getLogger(BackgroundTask.class);

    private final Executor workers;
    private final Runnable work;
    private final AtomicInteger requests = new AtomicInteger();

    BackgroundTask(Executor workers, Runnable work) {
        this.workers = workers;
        this.work = work;
    }

    void request() {
        if (requests.getAndIncrement() == 0) {
            workers.execute(this::run);
        }
    }

    private void run() {
        for (int served = requests.get();
                served > 0 && !Thread.currentThread().isInterrupted();
                served = requests.addAndGet(-served)) {
            try {
                work.run();
            } catch (RuntimeException e) {
                // Closing the store interrupts its workers, and closes what they use.
                if (!Thread.currentThread().isInterrupted()) {
                    LOG.error("A task of the Redis store failed", e);
                }
            }
        }
    }
}
