package dev.sluice.redis;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.netty.channel.EventLoop;
import java.time.Duration;
import java.util.function.BooleanSupplier;

/**
 * A clock for deadlines that stands still while this node does. It advances in short ticks on the event loop that
 * reads Redis's replies, and a tick that comes late counts as one that came on time. So a cold JVM, a long collection
 * or a stopped process is never taken for a failure of Redis.
 */
final class PauseAwareClock {
    private static final long MAX_TICK_NANOS = MILLISECONDS.toNanos(25);

    private final EventLoop loop;
    private final Duration limit;
    private final long tickNanos;
    private final BooleanSupplier onTick;
    private long nowNanos;
    private long lastTickNanos;
    private boolean running;

    /** The clock keeps running for as long as {@code onTick} returns true. */
    PauseAwareClock(EventLoop loop, Duration limit, BooleanSupplier onTick) {
        this.loop = loop;
        this.limit = limit;
        this.tickNanos = Math.min(MAX_TICK_NANOS, limit.toNanos() / 10);
        this.onTick = onTick;
    }

    Duration limit() {
        return limit;
    }

    long nowNanos() {
        return nowNanos;
    }

    /** A reading may be up to one tick old, so that much is added. */
    boolean hasRunOutSince(long startNanos) {
        return nowNanos - startNanos >= limit.toNanos() + tickNanos;
    }

    void run() {
        if (!running) {
            running = true;
            lastTickNanos = System.nanoTime();
            loop.schedule(this::tick, tickNanos, NANOSECONDS);
        }
    }

    private void tick() {
        long elapsed = System.nanoTime() - lastTickNanos;
        nowNanos += elapsed > 2 * tickNanos ? tickNanos : elapsed;
        running = false;
        if (onTick.getAsBoolean()) {
            run();
        }
    }
}
