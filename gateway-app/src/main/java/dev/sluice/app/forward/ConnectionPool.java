package dev.sluice.app.forward;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.sluice.filters.upstream.UpstreamException;
import io.netty.channel.ConnectTimeoutException;
import io.netty.channel.EventLoop;
import io.netty.util.concurrent.Future;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import org.springframework.cloud.gateway.config.HttpClientProperties;
import org.springframework.cloud.gateway.config.HttpClientProperties.Pool.PoolType;

/** One event loop's connections to one origin. Confined to that loop, so it needs no locks. */
final class ConnectionPool {
    /** Requests that may wait for a fixed pool, or twice its size if that is more. */
    private static final int MAX_WAITING = 1000;

    /** A call that needs a connection. */
    interface Borrower {
        int connectTimeoutMillis();

        boolean wantsNewConnection();

        /** The borrower must give it back. */
        void lent(UpstreamConnection connection);

        void refused(UpstreamException cause);
    }

    private final Origin origin;
    private final EventLoop loop;
    private final UpstreamDialer dialer;
    private final HttpClientProperties.Pool settings;
    private final SurplusHistory history;
    private final int maxLent;
    private final IdleConnections idle;
    private final DialQueue dials;
    private final Map<Borrower, Future<?>> waiting = new LinkedHashMap<>();
    private final Map<Borrower, Future<?>> dialling = new HashMap<>();
    private int lent;

    ConnectionPool(
            Origin origin,
            EventLoop loop,
            UpstreamDialer dialer,
            HttpClientProperties.Pool settings,
            SurplusHistory history) {
        this.origin = origin;
        this.loop = loop;
        this.dialer = dialer;
        this.settings = settings;
        this.history = history;
        this.maxLent = isFixed(origin, settings) ? settings.getMaxConnections() : Integer.MAX_VALUE;
        this.idle = new IdleConnections(settings, history);
        this.dials = new DialQueue(loop);
    }

    /** WebSockets stay outside a fixed pool, since a few would fill it for hours. */
    static boolean isFixed(Origin origin, HttpClientProperties.Pool settings) {
        return settings.getType() == PoolType.FIXED && !origin.webSocket();
    }

    void borrow(Borrower borrower) {
        if (lent >= maxLent) {
            enqueue(borrower);
            return;
        }
        lent++;
        UpstreamConnection connection = idle.take(maxLent - lent, loop.ticker().nanoTime());
        if (connection != null && !borrower.wantsNewConnection()) {
            borrower.lent(connection);
            return;
        }
        if (connection != null) {
            connection.close();
        }
        dial(borrower);
    }

    /** Closes a borrower's connection, and gives it another without a wait behind others. */
    void replace(UpstreamConnection connection, Borrower borrower) {
        connection.close();
        lent--;
        borrow(borrower);
    }

    void giveBack(UpstreamConnection connection, boolean reusable) {
        if (reusable && connection.isIntact() && settings.getType() != PoolType.DISABLED && !origin.webSocket()) {
            connection.detach();
            idle.add(connection);
        } else {
            connection.close();
        }
        vacate();
    }

    /** Frees the place of a connection that will not come back. */
    void vacate() {
        lent--;
        if (!waiting.isEmpty()) {
            Borrower next = waiting.keySet().iterator().next();
            stopWaiting(next);
            borrow(next);
        }
    }

    /** Also gives up a connection in the making: clients that hang up would else pile them up at a silent upstream. */
    void stopWaiting(Borrower borrower) {
        Future<?> awaited = waiting.containsKey(borrower) ? waiting.remove(borrower) : dialling.remove(borrower);
        if (awaited != null) {
            awaited.cancel(false);
        }
    }

    /** Closes the connections that are past use. Returns whether the pool is then empty. */
    boolean evict() {
        return idle.evict(loop.ticker().nanoTime()) && lent == 0;
    }

    private void enqueue(Borrower borrower) {
        if (waiting.size() >= Math.max(MAX_WAITING, 2L * maxLent)) {
            borrower.refused(UpstreamException.busy(origin.authority()));
        } else {
            waiting.put(borrower, loop.schedule(() -> giveUp(borrower), settings.getAcquireTimeout(), MILLISECONDS));
        }
    }

    private void dial(Borrower borrower) {
        Future<UpstreamConnection> dialled = dialer.dial(origin, borrower.connectTimeoutMillis(), dials);
        dialling.put(borrower, dialled);
        dialled.addListener(done -> {
            dialling.remove(borrower);
            if (done.isSuccess()) {
                dialled.getNow().reportSurplusTo(history);
                borrower.lent(dialled.getNow());
                return;
            }
            vacate();
            if (!done.isCancelled()) {
                borrower.refused(UpstreamException.unsent(done.cause()));
            }
        });
    }

    private void giveUp(Borrower borrower) {
        waiting.remove(borrower);
        borrower.refused(UpstreamException.unsent(
                new ConnectTimeoutException("no connection to " + origin.authority() + " came free in time")));
    }
}
