package dev.sluice.redis;

import io.lettuce.core.RedisException;
import io.netty.channel.EventLoop;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;

/**
 * Gathers steps into calls. Each server, or each slot of a cluster, has one call in flight, and the steps that arrive
 * meanwhile share the next one: no delay when idle, and a fraction of a round trip each when busy. Behind a slow call,
 * rates go ahead in calls of their own. Slots never do, since a hold must count every earlier grant.
 */
final class CallBatcher {
    /** Past it, steps fail at once. A step takes a few hundred bytes, so they fill a tenth of the heap at most. */
    static final int MAX_BACKLOG = (int) Math.min(1 << 18, Runtime.getRuntime().maxMemory() / 4096);
    /** Keeps one call from holding Redis for much more than a millisecond. */
    private static final int MAX_CHARGES_PER_CALL = 256;
    /** The first tick may come at once, so the second shows that a call has taken a whole one. */
    private static final int TICKS_OF_A_SLOW_CALL = 2;

    private static final int MAX_CALLS_AHEAD = 3;

    private final ShardTable shards;
    private final EventLoop loop;
    private final ScriptSender sender;
    private final Queue<ScriptOperation> inbox = new ConcurrentLinkedQueue<>();
    private final AtomicBoolean drainScheduled = new AtomicBoolean();
    private final AtomicInteger backlog = new AtomicInteger();
    private final RedisException overloaded = new RedisException("over " + MAX_BACKLOG + " charges wait for Redis");
    private final Map<Integer, Lane> busyLanes = new HashMap<>();

    private static final class Lane {
        final int number;
        final Queue<ScriptOperation> queued = new ArrayDeque<>();
        int ticksSinceCall;
        int callsAhead;

        Lane(int number) {
            this.number = number;
        }
    }

    CallBatcher(ShardTable shards, ScriptSender sender, EventLoop loop) {
        this.shards = shards;
        this.sender = sender;
        this.loop = loop;
        sender.onTick(this::passSlowCalls);
    }

    /** Safe on any thread; everything else here runs on the loop. Holds always fit: the slots held bound them. */
    void submit(ScriptOperation step) {
        if (backlog.incrementAndGet() > MAX_BACKLOG && !(step instanceof ScriptOperation.Hold)) {
            backlog.decrementAndGet();
            step.fail(overloaded);
            return;
        }
        inbox.add(step);
        if (!drainScheduled.get() && drainScheduled.compareAndSet(false, true)) {
            loop.execute(this::drain);
        }
    }

    private void drain() {
        drainScheduled.set(false);
        List<Lane> idle = new ArrayList<>(1);
        for (ScriptOperation step = inbox.poll(); step != null; step = inbox.poll()) {
            int number = shards.oneSlotToACall() ? step.tag() : -1;
            Lane lane = busyLanes.get(number);
            if (lane == null) {
                lane = new Lane(number);
                busyLanes.put(number, lane);
                idle.add(lane);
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
        lane.ticksSinceCall = 0;
        send(take(lane.queued, step -> true), () -> sendNext(lane));
    }

    private void passSlowCalls() {
        for (Lane lane : List.copyOf(busyLanes.values())) {
            if (++lane.ticksSinceCall >= TICKS_OF_A_SLOW_CALL && lane.callsAhead < MAX_CALLS_AHEAD) {
                List<ScriptOperation> rates = take(lane.queued, step -> !step.concernsSlots());
                if (!rates.isEmpty()) {
                    lane.callsAhead++;
                    send(rates, () -> lane.callsAhead--);
                }
            }
        }
    }

    /** Removes as many of the steps that pass the test as one call holds. */
    private static List<ScriptOperation> take(Queue<ScriptOperation> queued, Predicate<ScriptOperation> test) {
        List<ScriptOperation> steps = new ArrayList<>(Math.min(queued.size(), MAX_CHARGES_PER_CALL));
        Iterator<ScriptOperation> waiting = queued.iterator();
        for (int charges = 0; charges < MAX_CHARGES_PER_CALL && waiting.hasNext(); ) {
            ScriptOperation step = waiting.next();
            if (test.test(step)) {
                waiting.remove();
                charges += step instanceof ScriptOperation.Request request
                        ? request.charges().size()
                        : 1;
                steps.add(step);
            }
        }
        return steps;
    }

    private void send(List<ScriptOperation> steps, Runnable next) {
        sender.send(steps, () -> {
            backlog.addAndGet(-steps.size());
            next.run();
        });
    }
}
