package dev.sluice.redis;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.sluice.core.store.Counter;
import dev.sluice.core.store.Daemons;
import io.lettuce.core.RedisException;
import io.netty.channel.EventLoop;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a working connection to Redis. After a failure nothing is sent until a new connection has passed a probe that
 * writes, since a full or read-only Redis still answers PING. Connecting anew also follows every kind of failover.
 */
final class Link {
    private static final Logger LOG = LoggerFactory.getLogger(RedisStore.class);
    private static final long TEND_MILLIS = 100;
    private static final int TENDS_PER_HEARTBEAT = 10;
    /** A cold JVM on a busy machine may need longer than one attempt allows. */
    private static final int ATTEMPTS_AT_START = 3;

    private final RedisSettings settings;
    private final Call.Context context;
    private final EventLoop loop;
    private final Connector connector;
    private final FreedSlots freedSlots;
    private final Leases leases;
    private final Census census;
    private final ScheduledExecutorService keeper =
            Executors.newSingleThreadScheduledExecutor(Daemons.named("sluice-redis"));

    private volatile @Nullable Batcher batcher;
    private volatile Throwable failure = new RedisException("not connected yet");
    private volatile int failedTag;
    private volatile LongConsumer latencies = nanos -> {};
    private long tends;
    private volatile boolean primaryChanged;

    Link(
            RedisSettings settings,
            Connector connector,
            Call.Context context,
            EventLoop loop,
            Consumer<Counter> slotFreed) {
        this.settings = settings;
        this.context = context;
        this.loop = loop;
        this.connector = connector;
        this.freedSlots = new FreedSlots(connector, context.keys(), slotFreed);
        this.leases = new Leases(this::submit, slotFreed);
        this.census = new Census(settings.expectedNodes());
        connector.onPrimaryChanged(() -> {
            primaryChanged = true;
            keeper.execute(this::tend);
        });
    }

    /** Blocks for the first attempts, so that a node does not serve on local limits beside a healthy Redis. */
    void start() {
        for (int attempt = 0; attempt < ATTEMPTS_AT_START && !isUp(); attempt++) {
            reconnect();
        }
        if (!isUp()) {
            logFailure();
        }
        keeper.scheduleWithFixedDelay(this::tend, TEND_MILLIS, TEND_MILLIS, MILLISECONDS);
    }

    void submit(Step step) {
        Batcher current = batcher;
        if (current == null) {
            step.fail(failure);
        } else {
            current.submit(step);
        }
    }

    boolean isUp() {
        return batcher != null;
    }

    /** The innermost cause of the last failure, which is the one that names it. */
    String cause() {
        Throwable root = failure;
        while (root.getCause() != null) {
            root = root.getCause();
        }
        return requireNonNullElse(root.getMessage(), root.getClass().getSimpleName());
    }

    int nodes() {
        return census.nodes();
    }

    Leases leases() {
        return leases;
    }

    void onLatency(LongConsumer nanos) {
        latencies = nanos;
    }

    void close() {
        keeper.shutdownNow();
        // Sent from the loop, so that it follows every release that is already on its way.
        Step.Hold farewell = census.farewell();
        loop.execute(() -> submit(farewell));
        farewell.remaining()
                .exceptionally(error -> 0L)
                .completeOnTimeout(0L, 1, SECONDS)
                .join();
        batcher = null;
    }

    private void tend() {
        Batcher current = batcher;
        if (primaryChanged && current != null) {
            primaryChanged = false;
            loop.submit(() -> current.abort(new RedisException("Sentinel has named a new primary")))
                    .awaitUninterruptibly();
        }
        if (!isUp()) {
            reconnect();
            return;
        }
        loop.execute(leases::renewDue);
        if (++tends % TENDS_PER_HEARTBEAT == 0) {
            submit(census.heartbeat());
            freedSlots.listen();
        }
    }

    private void reconnect() {
        try {
            Attempt attempt = new Attempt(connector.connect());
            attempt.write(Census.probe(failedTag)).join();
            attempt.write(census.heartbeat()).join();
            loop.submit(attempt::adopt).awaitUninterruptibly();
            freedSlots.close();
            freedSlots.listen();
        } catch (RuntimeException e) {
            failure = e;
        }
    }

    private void logFailure() {
        LOG.warn("Redis is unavailable ({}); limits follow on-store-failure until it returns", cause());
    }

    /** One connection, on trial until it is adopted. */
    private final class Attempt implements Batcher.Listener {
        private final Session session;
        private final Batcher trial;

        Attempt(Session session) {
            this.session = session;
            this.trial = new Batcher(session, context, loop, settings.timeout(), this);
        }

        CompletableFuture<Long> write(Step.Hold hold) {
            trial.submit(hold);
            return hold.remaining();
        }

        void adopt() {
            batcher = trial;
            leases.renewAll();
            LOG.info("Redis is available; limits are shared by {} node(s)", census.nodes());
        }

        @Override
        public void answered(long latencyNanos) {
            latencies.accept(latencyNanos);
        }

        @Override
        public void failed(Throwable cause, int tag) {
            failure = cause;
            failedTag = tag;
            session.close();
            if (batcher == trial) {
                batcher = null;
                logFailure();
            }
        }
    }
}
