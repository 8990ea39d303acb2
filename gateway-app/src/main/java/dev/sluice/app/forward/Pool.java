package dev.sluice.app.forward;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.netty.channel.ConnectTimeoutException;
import io.netty.channel.EventLoop;
import io.netty.util.concurrent.Future;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.config.HttpClientProperties;
import org.springframework.cloud.gateway.config.HttpClientProperties.Pool.LeasingStrategy;
import org.springframework.cloud.gateway.config.HttpClientProperties.Pool.PoolType;

/** One event loop's connections to one origin. Confined to that loop, so it needs no locks. */
final class Pool {
    /** Below the idle timeouts of most load balancers, which may drop a connection without a word. */
    private static final Duration USUAL_MAX_IDLE = Duration.ofSeconds(55);

    /** A call that needs a connection. */
    interface Borrower {
        int connectTimeoutMillis();

        boolean wantsNewConnection();

        /** The borrower must give it back, even if it has lost interest. */
        void lent(Wire wire);

        void broken(Throwable cause);
    }

    private final Origin origin;
    private final EventLoop loop;
    private final Dialer dialer;
    private final HttpClientProperties.Pool settings;
    private final int maxLent;
    private final long maxIdleNanos;
    private final long maxLifeNanos;
    private final Deque<Wire> idle = new ArrayDeque<>();
    private final Map<Borrower, Future<?>> waiting = new LinkedHashMap<>();
    private int lent;

    Pool(Origin origin, EventLoop loop, Dialer dialer, HttpClientProperties.Pool settings) {
        this.origin = origin;
        this.loop = loop;
        this.dialer = dialer;
        this.settings = settings;
        this.maxLent = settings.getType() == PoolType.FIXED ? settings.getMaxConnections() : Integer.MAX_VALUE;
        this.maxIdleNanos =
                requireNonNullElse(settings.getMaxIdleTime(), USUAL_MAX_IDLE).toNanos();
        this.maxLifeNanos = settings.getMaxLifeTime() == null
                ? Long.MAX_VALUE
                : settings.getMaxLifeTime().toNanos();
    }

    void borrow(Borrower borrower) {
        if (lent >= maxLent) {
            waiting.put(borrower, loop.schedule(() -> giveUp(borrower), settings.getAcquireTimeout(), MILLISECONDS));
            return;
        }
        lent++;
        Wire wire = takeIdle();
        if (wire != null && !borrower.wantsNewConnection()) {
            borrower.lent(wire);
            return;
        }
        if (wire != null) {
            wire.close();
        }
        Future<Wire> dialled = dialer.dial(origin, borrower.connectTimeoutMillis(), loop);
        dialled.addListener(done -> {
            if (done.isSuccess()) {
                borrower.lent(dialled.getNow());
            } else {
                vacate();
                borrower.broken(done.cause());
            }
        });
    }

    void giveBack(Wire wire, boolean reusable) {
        if (reusable && settings.getType() != PoolType.DISABLED) {
            wire.detach();
            idle.addLast(wire);
        } else {
            wire.close();
        }
        vacate();
    }

    void stopWaiting(Borrower borrower) {
        Future<?> deadline = waiting.remove(borrower);
        if (deadline != null) {
            deadline.cancel(false);
        }
    }

    /** Closes the connections that are past use. Returns whether the pool is then empty. */
    boolean evict() {
        idle.removeIf(this::closeIfUnusable);
        return lent == 0 && idle.isEmpty();
    }

    private void vacate() {
        lent--;
        if (!waiting.isEmpty()) {
            Borrower next = waiting.keySet().iterator().next();
            stopWaiting(next);
            borrow(next);
        }
    }

    private void giveUp(Borrower borrower) {
        waiting.remove(borrower);
        borrower.broken(new ConnectTimeoutException("no connection to " + origin.authority() + " came free in time"));
    }

    private @Nullable Wire takeIdle() {
        while (!idle.isEmpty()) {
            Wire wire = settings.getLeasingStrategy() == LeasingStrategy.FIFO ? idle.removeFirst() : idle.removeLast();
            if (!closeIfUnusable(wire)) {
                return wire;
            }
        }
        return null;
    }

    private boolean closeIfUnusable(Wire wire) {
        boolean unusable = !wire.isUsable(maxIdleNanos, maxLifeNanos);
        if (unusable) {
            wire.close();
        }
        return unusable;
    }
}
