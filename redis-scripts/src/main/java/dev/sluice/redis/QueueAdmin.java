package dev.sluice.redis;

import dev.sluice.redis.QueueScript.Reply;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** What an operator can see of the queues, and do with their dead letters. */
public final class QueueAdmin {
    private static final long STALL_SHOWN_MILLIS = 30_000;

    public record DeadLetter(String id, String ticket, String route, String queue, String reason) {}

    /** The bytes are those of queued requests and dead letters. Depths and stalls are by route. */
    public record Totals(
            long bytes,
            long outcomeBytes,
            long oldestMillis,
            long deadLetters,
            Map<String, Long> depths,
            Map<String, String> stalls) {
        public static final Totals NONE = new Totals(0, 0, 0, 0, Map.of(), Map.of());
    }

    private final RedisQueue redis;

    QueueAdmin(RedisQueue redis) {
        this.redis = redis;
    }

    public CompletableFuture<Totals> totals() {
        return run("totals").thenApply(QueueAdmin::readTotals);
    }

    /** From the given id on, or from the first for {@code -}. */
    public CompletableFuture<List<DeadLetter>> deadLetters(String from, int most) {
        return run("letters", from, most)
                .thenApply(reply -> IntStream.range(0, reply.items().size())
                        .mapToObj(reply::array)
                        .map(each ->
                                new DeadLetter(each.text(0), each.text(1), each.text(2), each.text(3), each.text(4)))
                        .toList());
    }

    /** In the order of the script's replies. */
    public enum Settled {
        NOT_FOUND,
        DONE,
        SECRET_UNKNOWN
    }

    /** Queues a dead letter again, or discards it. */
    public CompletableFuture<Settled> settle(String id, boolean retry) {
        return deadLetters(id, 1)
                .thenCompose(found -> found.isEmpty() || !found.get(0).id().equals(id)
                        ? CompletableFuture.completedFuture(Settled.NOT_FOUND)
                        : redis.run(
                                        found.get(0).queue(),
                                        found.get(0).ticket(),
                                        "settle_letter",
                                        id,
                                        retry ? "retry" : "discard",
                                        redis.secretIds())
                                .thenApply(reply -> Settled.values()[(int) reply.number(0)]));
    }

    /** Makes dead letters of what a route has queued until now, in short calls. Returns how many. */
    public CompletableFuture<Long> failRoute(String route, String reason) {
        return run("streams").thenCompose(reply -> {
            RouteSweep sweep =
                    new RouteSweep(route, reason, reply.array(1).textsFrom(0).iterator(), reply.number(0));
            sweep.nextQueue();
            return sweep.done;
        });
    }

    private CompletableFuture<Reply> run(Object... arguments) {
        return redis.run(redis.prefix(), redis.prefix(), arguments);
    }

    private static Totals readTotals(Reply reply) {
        List<String> fields = reply.array(3).textsFrom(0);
        long bytes = 0;
        Map<String, Long> depths = new TreeMap<>();
        Map<String, String> stalls = new TreeMap<>();
        for (int i = 0; i < fields.size(); i += 2) {
            String[] name = fields.get(i).split(":", 2);
            String[] value = fields.get(i + 1).split(" ", 2);
            long number = Long.parseLong(value[0]);
            if (name[0].equals("bytes")) {
                bytes = number;
            } else if (name[0].equals("depth")) {
                depths.put(name[1], number);
            } else if (reply.number(2) - number < STALL_SHOWN_MILLIS) {
                stalls.put(name[1], value[1]);
            }
        }
        return new Totals(bytes, reply.number(4), reply.number(0), reply.number(1), depths, stalls);
    }

    /** Every queue is searched, since routes that share a limit share its queues. */
    private final class RouteSweep {
        final CompletableFuture<Long> done = new CompletableFuture<>();
        private final String route;
        private final String reason;
        private final Iterator<String> queues;
        private final long untilMillis;
        private long failed;

        RouteSweep(String route, String reason, Iterator<String> queues, long untilMillis) {
            this.route = route;
            this.reason = reason;
            this.queues = queues;
            this.untilMillis = untilMillis;
        }

        void nextQueue() {
            if (queues.hasNext()) {
                sweep(queues.next(), "-");
            } else {
                done.complete(failed);
            }
        }

        private void sweep(String queue, String from) {
            redis.run(queue, redis.prefix(), "fail_route", route, from, untilMillis, reason)
                    .whenComplete((reply, error) -> {
                        if (error != null) {
                            done.completeExceptionally(error);
                            return;
                        }
                        failed += reply.number(0);
                        if (reply.text(1).isEmpty()) {
                            nextQueue();
                        } else {
                            sweep(queue, reply.text(1));
                        }
                    });
        }
    }
}
