package dev.sluice.redis;

import dev.sluice.redis.QueueScript.Reply;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** This node's right to deliver one queue, for as long as it renews it. */
public final class QueueLease {
    /** Where a search for the next entry starts and ends. */
    public record Range(String from, String to) {
        public static final Range ALL = new Range("-", "+");

        public static Range after(String id) {
            return new Range("(" + id, "+");
        }

        public static Range only(String id) {
            return new Range(id, id);
        }
    }

    /**
     * The earlier attempts at an entry.
     *
     * @param errors those that the upstream answered with an error of its own
     * @param retries all that failed
     * @param unanswered those on which the upstream may have acted without saying so
     * @param conflicts those that it answered with 409 after that
     */
    public record History(long errors, long retries, long unanswered, long conflicts) {}

    /** What a search finds. */
    public sealed interface Next {}

    /** The ticket is a Redis key. */
    public record Entry(String id, String ticket, String route, ByteBuffer request, Duration age, History history)
            implements Next {}

    public record NotDue(String id, Duration delay) implements Next {}

    public record TooLarge(String id, long bytes) implements Next {}

    public enum Nothing implements Next {
        NO_ENTRY,
        /** Another node has the queue, or it has emptied. */
        LEASE_LOST
    }

    private final RedisQueue redis;
    private final String queue;
    private final String node;

    QueueLease(RedisQueue redis, String queue, String node) {
        this.redis = redis;
        this.queue = queue;
        this.node = node;
    }

    public CompletableFuture<Next> next(Range range, long maxBytes) {
        return redis.run(queue, redis.prefix(), "next", node, range.from(), range.to(), maxBytes)
                .thenApply(QueueLease::read);
    }

    /** Keeps other nodes off the queue for so long: to renew the lease, or to end it with a pause. */
    public CompletableFuture<?> hold(Duration time) {
        return redis.run(queue, redis.prefix(), "hold", node, time.toMillis());
    }

    public CompletableFuture<?> delivered(Entry entry, byte[] outcome) {
        return redis.run(queue, entry.ticket(), "deliver", entry.id(), outcome, redis.maxBytes(), "");
    }

    /**
     * Makes the entry a dead letter, unless those already take half of the room; then this is its outcome. Anyone can
     * send a request that will be refused, and dead letters never give way.
     */
    public CompletableFuture<?> refused(Entry entry, byte[] outcome, String reason) {
        return redis.run(queue, entry.ticket(), "deliver", entry.id(), outcome, redis.maxBytes(), reason);
    }

    /** A reason that is not empty is shown to operators. */
    public CompletableFuture<?> postpone(Entry entry, Duration delay, String reason, History history) {
        return redis.run(
                queue,
                entry.ticket(),
                "postpone",
                entry.id(),
                delay.toMillis(),
                reason,
                history.errors(),
                history.retries(),
                history.unanswered(),
                history.conflicts());
    }

    /** Makes the entry a dead letter. */
    public CompletableFuture<?> failed(Entry entry, String reason) {
        return redis.run(queue, entry.ticket(), "fail", entry.id(), reason);
    }

    private static Next read(Reply reply) {
        return switch (reply.text(0)) {
            case "lease-lost" -> Nothing.LEASE_LOST;
            case "none" -> Nothing.NO_ENTRY;
            case "not-due" -> new NotDue(reply.text(1), Duration.ofMillis(reply.number(2)));
            case "too-large" -> new TooLarge(reply.text(1), reply.number(2));
            default ->
                new Entry(
                        reply.text(1),
                        reply.text(2),
                        reply.text(3),
                        reply.bytes(4),
                        Duration.ofMillis(reply.number(5)),
                        new History(reply.number(6), reply.number(7), reply.number(8), reply.number(9)));
        };
    }
}
