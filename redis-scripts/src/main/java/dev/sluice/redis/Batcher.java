package dev.sluice.redis;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.lettuce.core.RedisException;
import io.netty.channel.EventLoop;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Sends steps over one connection. Each cluster slot has one call in flight, and the steps that arrive meanwhile
 * share the next one: no delay when idle, and a fraction of a round trip each when busy. The first failure ends the
 * batcher, and nothing is sent twice unless Redis has said that it did not run.
 */
final class Batcher {
    /** Keeps one call from holding Redis for much more than a millisecond. */
    private static final int MAX_CHARGES_PER_CALL = 256;

    private static final long RESHARDING_RETRY_MILLIS = 5;

    private final Session session;
    private final Call.Context context;
    private final EventLoop loop;
    private final Patience patience;
    private final Listener listener;
    private final Queue<Step> inbox = new ConcurrentLinkedQueue<>();
    private final AtomicBoolean drainScheduled = new AtomicBoolean();
    private final Map<Integer, Lane> busyLanes = new HashMap<>();
    private @Nullable Throwable failure;

    interface Listener {
        void answered(long latencyNanos);

        /** Runs before any step fails, with the tag of the slot that did not answer. */
        void failed(Throwable cause, int tag);
    }

    private static final class Lane {
        final int number;
        final Queue<Step> queued = new ArrayDeque<>();
        List<Step> sent = List.of();
        /** On the patience clock: since when the oldest step in each group has been waiting for Redis. */
        long queuedSince;

        long sentSince;

        Lane(int number) {
            this.number = number;
        }
    }

    Batcher(Session session, Call.Context context, EventLoop loop, Duration timeout, Listener listener) {
        this.session = session;
        this.context = context;
        this.loop = loop;
        this.listener = listener;
        this.patience = new Patience(loop, timeout, this::checkDeadlines);
    }

    /** Safe on any thread; everything else here runs on the loop. */
    void submit(Step step) {
        inbox.add(step);
        if (!drainScheduled.get() && drainScheduled.compareAndSet(false, true)) {
            loop.execute(this::drain);
        }
    }

    private void drain() {
        drainScheduled.set(false);
        List<Lane> idle = new ArrayList<>(1);
        for (Step step = inbox.poll(); step != null; step = inbox.poll()) {
            if (failure != null) {
                step.fail(failure);
                continue;
            }
            Lane lane = busyLanes.computeIfAbsent(session.isCluster() ? step.tag() : 0, Lane::new);
            if (lane.queued.isEmpty()) {
                lane.queuedSince = patience.nowNanos();
                if (lane.sent.isEmpty()) {
                    idle.add(lane);
                }
            }
            lane.queued.add(step);
        }
        idle.forEach(this::sendNext);
    }

    private void sendNext(Lane lane) {
        if (lane.queued.isEmpty()) {
            busyLanes.remove(lane.number);
            return;
        }
        lane.sent = new ArrayList<>(Math.min(lane.queued.size(), MAX_CHARGES_PER_CALL));
        for (int charges = 0; charges < MAX_CHARGES_PER_CALL && !lane.queued.isEmpty(); ) {
            Step step = lane.queued.remove();
            charges += step instanceof Step.Request request ? request.charges().size() : 1;
            lane.sent.add(step);
        }
        // A backlog of several calls is this node's doing, so only the wait behind one call counts against Redis.
        lane.sentSince = lane.queuedSince;
        lane.queuedSince = patience.nowNanos();
        patience.run();
        send(lane);
    }

    private void send(Lane lane) {
        if (failure != null) {
            return;
        }
        Call call = new Call(context, lane.sent);
        long startNanos = System.nanoTime();
        session.<byte[]>run(context.script(), call.keys(), call.arguments(), (reply, error) -> {
            if (loop.inEventLoop()) {
                receive(lane, call, startNanos, reply, error);
            } else {
                loop.execute(() -> receive(lane, call, startNanos, reply, error));
            }
        });
    }

    private void receive(Lane lane, Call call, long startNanos, byte @Nullable [] reply, @Nullable Throwable error) {
        if (failure != null) {
            return;
        }
        if (error != null && String.valueOf(error.getMessage()).startsWith("TRYAGAIN")) {
            loop.schedule(() -> send(lane), RESHARDING_RETRY_MILLIS, MILLISECONDS);
        } else if (error != null) {
            fail(error, lane.sent.get(0).tag());
        } else if (call.complete(requireNonNull(reply))) {
            listener.answered(System.nanoTime() - startNanos);
            sendNext(lane);
        } else {
            send(lane);
        }
    }

    /** Returns whether any call is still awaited. */
    private boolean checkDeadlines() {
        for (Lane lane : busyLanes.values()) {
            if (patience.hasRunOutSince(lane.sentSince)) {
                fail(
                        new RedisException(
                                "no answer within " + patience.limit().toMillis() + " ms"),
                        lane.sent.get(0).tag());
                break;
            }
        }
        return !busyLanes.isEmpty();
    }

    void abort(Throwable cause) {
        if (failure == null) {
            fail(cause, 0);
        }
    }

    private void fail(Throwable cause, int tag) {
        failure = cause;
        listener.failed(cause, tag);
        List<Lane> lanes = List.copyOf(busyLanes.values());
        busyLanes.clear();
        for (Lane lane : lanes) {
            lane.sent.forEach(step -> step.fail(cause));
            lane.queued.forEach(step -> step.fail(cause));
        }
    }
}
