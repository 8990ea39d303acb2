package dev.sluice.app.forward;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.netty.channel.EventLoop;
import java.util.ArrayDeque;
import java.util.Queue;

/**
 * Spreads one origin's dials over the rounds of an event loop, so that thousands at once do not hold up other routes.
 * An idle loop goes straight on to the next round, so no time is lost. Confined to its loop.
 */
final class DialQueue {
    private static final long LEAST_NANOS_IN_A_ROUND = MILLISECONDS.toNanos(1);

    /** They may take longer in a long round, or a busy node would open connections too slowly. */
    private static final int ROUND_DIVISOR = 32;

    private final EventLoop loop;
    private final Queue<Runnable> dials = new ArrayDeque<>();

    DialQueue(EventLoop loop) {
        this.loop = loop;
    }

    EventLoop loop() {
        return loop;
    }

    /**
     * Never runs it while the loop works through a batch of epoll events. Netty finds their channels by file descriptor,
     * so a socket opened then could get the number of one that has just closed, and with it that one's event.
     *
     * @param dial must not throw
     */
    void add(Runnable dial) {
        dials.add(dial);
        if (dials.size() == 1) {
            loop.execute(() -> runFor(LEAST_NANOS_IN_A_ROUND));
        }
    }

    private void runFor(long nanos) {
        long startNanos = nowNanos();
        while (!dials.isEmpty() && nowNanos() - startNanos < nanos) {
            // It leaves the queue afterwards, so that a dial which it adds does not start a second run.
            dials.element().run();
            dials.remove();
        }
        if (!dials.isEmpty()) {
            long endNanos = nowNanos();
            loop.schedule(
                    () -> runFor(Math.max(LEAST_NANOS_IN_A_ROUND, (nowNanos() - endNanos) / ROUND_DIVISOR)),
                    0,
                    NANOSECONDS);
        }
    }

    private long nowNanos() {
        return loop.ticker().nanoTime();
    }
}
