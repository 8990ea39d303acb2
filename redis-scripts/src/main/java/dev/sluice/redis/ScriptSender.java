package dev.sluice.redis;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.RedisException;
import io.netty.channel.EventLoop;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Takes each call to the shard that holds its keys, and sees it answered or failed. Each round trip has the whole
 * timeout, from when Redis has answered those ahead of it on the connection. Nothing is sent twice unless Redis has said
 * that it did not run. Confined to the loop.
 */
final class ScriptSender {
    private static final long RETRY_MILLIS = 5;
    /** So that a Redis that keeps answering, ever later, counts as failed too. */
    private static final int MAX_TIMEOUTS_IN_LINE = 3;

    private final ShardTable shards;
    private final ScriptCall.Context context;
    private final EventLoop loop;
    private final Listener listener;
    private final PauseAwareClock clock;
    private final Set<Attempt> unfinished = new LinkedHashSet<>();
    private Runnable ticked = () -> {};
    private boolean closed;

    interface Listener {
        void answered(long latencyNanos);

        /** Runs before the steps fail, with the tag of the slot that they were for. */
        void failed(Shard shard, RedisConnections session, Throwable cause, int tag);

        /** The slot map is out of date. */
        void moved();
    }

    ScriptSender(ShardTable shards, ScriptCall.Context context, EventLoop loop, Duration timeout, Listener listener) {
        this.shards = shards;
        this.context = context;
        this.loop = loop;
        this.listener = listener;
        this.clock = new PauseAwareClock(loop, timeout, this::tick);
    }

    /** Runs the task at each tick of the deadlines' clock, which ticks while any call is unfinished. */
    void onTick(Runnable task) {
        ticked = task;
    }

    /** The last argument runs once the steps have been completed or failed. */
    void send(List<ScriptOperation> steps, Runnable done) {
        new Attempt(steps, done, false).route();
    }

    /** Tries the steps on a connection that is not in use yet. Any error is theirs alone. */
    void probe(Shard shard, RedisConnections session, List<ScriptOperation> steps) {
        new Attempt(steps, () -> {}, true).write(shard, session, false);
    }

    void close() {
        closed = true;
        List.copyOf(unfinished).forEach(each -> each.fail(new UnansweredException(closedStore())));
    }

    private static RedisException closedStore() {
        return new RedisException("the store is closed");
    }

    private boolean tick() {
        List.copyOf(unfinished).forEach(Attempt::checkDeadline);
        ticked.run();
        return !unfinished.isEmpty();
    }

    /** One call, through its redirections. */
    private final class Attempt {
        private final List<ScriptOperation> steps;
        private final Runnable done;
        private final boolean probing;
        private final long startedNanos = clock.nowNanos();
        private @Nullable RoundTrip awaited;

        Attempt(List<ScriptOperation> steps, Runnable done, boolean probing) {
            this.steps = steps;
            this.done = done;
            this.probing = probing;
            unfinished.add(this);
            clock.run();
        }

        void route() {
            sendTo(shards.of(steps.get(0).tag()), false);
        }

        void sendTo(Shard shard, boolean asking) {
            RedisConnections session = shard.session;
            if (session != null && !session.isOpen()) {
                report(shard, session, new RedisException("the connection was closed"));
            }
            Throwable failure = closed ? closedStore() : shard.failure;
            if (failure != null) {
                fail(failure);
            } else if (session == null) {
                retry(new RedisException("still connecting to " + shard.server));
            } else {
                write(shard, session, asking);
            }
        }

        void write(Shard shard, RedisConnections session, boolean asking) {
            ScriptCall call = new ScriptCall(context, steps);
            RoundTrip trip = new RoundTrip(shard, session, asking, call);
            awaited = trip;
            session.<byte[]>run(context.script(), call.keys(), call.arguments(), trip::begin, (reply, error) -> {
                if (loop.inEventLoop()) {
                    receive(trip, reply, error);
                } else {
                    loop.execute(() -> receive(trip, reply, error));
                }
            });
        }

        void receive(RoundTrip trip, byte @Nullable [] reply, @Nullable Throwable error) {
            if (awaited != trip) {
                return;
            }
            awaited = null;
            if (error instanceof RedisCommandExecutionException) {
                refused(trip, error);
            } else if (error != null) {
                unanswered(trip, error);
            } else if (trip.call.complete(requireNonNull(reply))) {
                listener.answered(System.nanoTime() - trip.sentNanos);
                finish();
            } else {
                write(trip.shard, trip.session, trip.asking);
            }
        }

        void refused(RoundTrip trip, Throwable error) {
            ClusterRedirect redirect = ClusterRedirect.parse(error, trip.shard.server);
            if (probing || !concernsOneSlot(error)) {
                report(trip.shard, trip.session, error);
                fail(error);
            } else if (redirect == null || clock.hasRunOutSince(startedNanos)) {
                retry(error);
            } else {
                if (!redirect.once()) {
                    listener.moved();
                }
                sendTo(shards.follow(redirect), redirect.once());
            }
        }

        void unanswered(RoundTrip trip, Throwable cause) {
            report(trip.shard, trip.session, cause);
            fail(new UnansweredException(cause));
        }

        void report(Shard shard, RedisConnections session, Throwable cause) {
            listener.failed(shard, session, cause, steps.get(0).tag());
        }

        /** For what passes by itself, and is no failure of a shard. */
        void retry(Throwable cause) {
            if (clock.hasRunOutSince(startedNanos)) {
                fail(cause);
                return;
            }
            Runnable again = () -> {
                if (unfinished.contains(this)) {
                    route();
                }
            };
            loop.schedule(again, RETRY_MILLIS, MILLISECONDS);
        }

        void checkDeadline() {
            RoundTrip trip = awaited;
            if (trip != null && trip.isOverdue()) {
                unanswered(
                        trip,
                        new RedisException("no answer within " + clock.limit().toMillis() + " ms"));
            }
        }

        void fail(Throwable cause) {
            awaited = null;
            steps.forEach(step -> step.fail(cause));
            finish();
        }

        void finish() {
            if (unfinished.remove(this)) {
                done.run();
            }
        }
    }

    /** Whether the error comes from a healthy node, about a slot that is elsewhere, on the move or nowhere. */
    static boolean concernsOneSlot(Throwable error) {
        return String.valueOf(error.getMessage()).matches("(MOVED|ASK|TRYAGAIN|CLUSTERDOWN Hash slot not served)\\b.*");
    }

    private final class RoundTrip {
        final Shard shard;
        final RedisConnections session;
        final boolean asking;
        final ScriptCall call;
        long sentNanos;
        /** On the deadlines' clock: when it was sent, and when the last reply ahead of it came. */
        private long inLineSince;

        private long silentSince;
        private int repliesSeen;

        RoundTrip(Shard shard, RedisConnections session, boolean asking, ScriptCall call) {
            this.shard = shard;
            this.session = session;
            this.asking = asking;
            this.call = call;
        }

        /** Runs again if Redis lacks the script and is sent its source. */
        void begin() {
            sentNanos = System.nanoTime();
            inLineSince = clock.nowNanos();
            silentSince = inLineSince;
            repliesSeen = session.replies();
            if (asking) {
                session.asking();
            }
        }

        boolean isOverdue() {
            long now = clock.nowNanos();
            if (repliesSeen != session.replies()
                    && now - inLineSince <= MAX_TIMEOUTS_IN_LINE * clock.limit().toNanos()) {
                repliesSeen = session.replies();
                silentSince = now;
            }
            return clock.hasRunOutSince(silentSince);
        }
    }
}
