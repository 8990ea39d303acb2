package dev.sluice.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.core.store.Counter;
import io.netty.channel.EventLoop;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/**
 * The calls of {@code queue.lua}. All queues lie in one cluster slot, so that their common size holds exactly. They
 * have a connection of their own, on which large requests cannot delay decisions; it ends when the store's does.
 */
public final class RedisQueue {

    private static final List<String> COMMON_KEYS = List.of("schedule", "heads", "totals", "tails", "dead");
    private static final long STALL_SHOWN_MILLIS = 30_000;

    public enum Acceptance {
        ADDED,
        REPEATED,
        KEY_FULL,
        ALL_FULL
    }

    public record Added(Acceptance acceptance, long ahead) {}

    public record Backlog(long length, boolean ticketIsKnown) {}

    /** The first entry of a queue, lent to this node. The queue and the ticket are Redis keys. */
    public record Entry(String queue, String id, String ticket, String route, ByteBuffer request, Duration age) {}

    /** The detail is the sealed outcome if delivered, and the reason if failed. */
    public record Status(String state, long ahead, ByteBuffer detail) {}

    public record Due(List<String> queues, Optional<Duration> next) {}

    public record Letter(String id, String ticket, String route, String queue, String reason) {}

    public record Totals(
            long bytes, long oldestMillis, long deadLetters, Map<String, Long> depths, Map<String, String> stalls) {}

    private final QueueLine line;
    private final String prefix;
    private final String node = UUID.randomUUID().toString();
    private final byte[][] commonKeys;

    RedisQueue(Connector connector, EventLoop loop, RedisSettings settings) {
        this.line = new QueueLine(connector, loop, settings.timeout());
        this.prefix = settings.keyPrefix() + ":1:{queue}:";
        this.commonKeys = COMMON_KEYS.stream()
                .map(name -> (prefix + name).getBytes(UTF_8))
                .toArray(byte[][]::new);
    }

    void close() {
        line.close();
    }

    public String queueKey(Counter counter) {
        return prefix + "q:" + counter.toHex();
    }

    /** By a hash, so that the address of an outcome cannot be read out of Redis. */
    public String ticketKey(String ticket) {
        return prefix + "t:" + Counter.of(ticket).toHex();
    }

    public CompletableFuture<Added> add(
            String queue, String ticket, String route, byte[] request, int maxEntries, long maxBytes) {
        return run(queue, ticket, "add", route, request, maxEntries, maxBytes)
                .thenApply(reply -> new Added(
                        Acceptance.valueOf(
                                text(reply, 0).toUpperCase(Locale.ROOT).replace('-', '_')),
                        number(reply, 1)));
    }

    public CompletableFuture<Backlog> backlog(String queue, Optional<String> ticket) {
        return run(queue, ticket.orElse(prefix), "backlog")
                .thenApply(reply -> new Backlog(number(reply, 0), number(reply, 1) == 1));
    }

    /** A second call counts those ahead, since a script must be told each key that it reads. */
    public CompletableFuture<Optional<Status>> status(String ticket) {
        return run(prefix, ticket, "status")
                .thenCompose(reply -> !reply.isEmpty() && text(reply, 0).equals("queued")
                        ? run(text(reply, 1), ticket, "status")
                        : CompletableFuture.completedFuture(reply))
                .thenApply(reply -> reply.isEmpty()
                        ? Optional.empty()
                        : Optional.of(new Status(text(reply, 0), number(reply, 3), bytes(reply, 2))));
    }

    public CompletableFuture<Due> due(int most) {
        return run(prefix, prefix, "due", most)
                .thenApply(reply -> new Due(
                        IntStream.range(1, reply.size())
                                .mapToObj(i -> text(reply, i))
                                .toList(),
                        Optional.of(number(reply, 0))
                                .filter(millis -> millis >= 0)
                                .map(Duration::ofMillis)));
    }

    public CompletableFuture<Optional<Entry>> take(String queue, Duration lease) {
        return lent(queue, run(queue, prefix, "take", node, lease.toMillis()));
    }

    /** Keeps other nodes off the queue for so long. A reason that is not empty is shown to operators. */
    public CompletableFuture<?> hold(Entry entry, Duration time, String reason) {
        return run(entry.queue(), prefix, "hold", node, time.toMillis(), entry.route(), reason);
    }

    /** Returns the next entry, if this node may go on. */
    public CompletableFuture<Optional<Entry>> delivered(Entry entry, byte[] outcome, Duration lease) {
        return lent(
                entry.queue(),
                run(entry.queue(), entry.ticket(), "deliver", node, lease.toMillis(), entry.id(), outcome));
    }

    /** Pauses the queue, twice as long each time; the last attempt makes a dead letter and returns the next entry. */
    public CompletableFuture<Optional<Entry>> failed(
            Entry entry, String reason, int maxAttempts, Duration firstPause, Duration lease) {
        return lent(
                entry.queue(),
                run(
                        entry.queue(),
                        entry.ticket(),
                        "fail",
                        node,
                        lease.toMillis(),
                        entry.id(),
                        reason,
                        maxAttempts,
                        firstPause.toMillis()));
    }

    public CompletableFuture<Totals> totals() {
        return run(prefix, prefix, "totals").thenApply(RedisQueue::readTotals);
    }

    /** From the given id on, or from the first for {@code -}. */
    public CompletableFuture<List<Letter>> letters(String from, int most) {
        return run(prefix, prefix, "letters", from, most)
                .thenApply(reply -> reply.stream()
                        .map(letter -> (List<?>) letter)
                        .map(letter -> new Letter(
                                text(letter, 0), text(letter, 1), text(letter, 2), text(letter, 3), text(letter, 4)))
                        .toList());
    }

    /** Queues a dead letter again, or discards it. Returns whether there was one. */
    public CompletableFuture<Boolean> exhume(String id, boolean retry) {
        return letters(id, 1)
                .thenCompose(found -> found.isEmpty() || !found.get(0).id().equals(id)
                        ? CompletableFuture.completedFuture(false)
                        : run(found.get(0).queue(), found.get(0).ticket(), "exhume", id, retry ? "retry" : "discard")
                                .thenApply(reply -> number(reply, 0) == 1));
    }

    private CompletableFuture<List<?>> run(String queue, String ticket, Object... arguments) {
        byte[][] keys = Arrays.copyOf(commonKeys, commonKeys.length + 2);
        keys[keys.length - 2] = queue.getBytes(UTF_8);
        keys[keys.length - 1] = ticket.getBytes(UTF_8);
        byte[][] encoded = new byte[arguments.length][];
        Arrays.setAll(
                encoded,
                i -> arguments[i] instanceof byte[] bytes
                        ? bytes
                        : arguments[i].toString().getBytes(UTF_8));
        return line.run(keys, encoded);
    }

    private static CompletableFuture<Optional<Entry>> lent(String queue, CompletableFuture<List<?>> call) {
        return call.thenApply(reply -> reply.isEmpty()
                ? Optional.empty()
                : Optional.of(new Entry(
                        queue,
                        text(reply, 0),
                        text(reply, 1),
                        text(reply, 2),
                        bytes(reply, 3),
                        Duration.ofMillis(number(reply, 4)))));
    }

    private static Totals readTotals(List<?> reply) {
        List<?> fields = (List<?>) reply.get(3);
        long bytes = 0;
        Map<String, Long> depths = new TreeMap<>();
        Map<String, String> stalls = new TreeMap<>();
        for (int i = 0; i < fields.size(); i += 2) {
            String[] name = text(fields, i).split(":", 2);
            String[] value = text(fields, i + 1).split(" ", 2);
            long number = Long.parseLong(value[0]);
            if (name[0].equals("bytes")) {
                bytes = number;
            } else if (name[0].equals("depth")) {
                depths.put(name[1], number);
            } else if (number(reply, 2) - number < STALL_SHOWN_MILLIS) {
                stalls.put(name[1], value[1]);
            }
        }
        return new Totals(bytes, number(reply, 0), number(reply, 1), depths, stalls);
    }

    private static String text(List<?> reply, int index) {
        return new String((byte[]) reply.get(index), UTF_8);
    }

    private static ByteBuffer bytes(List<?> reply, int index) {
        return ByteBuffer.wrap((byte[]) reply.get(index));
    }

    private static long number(List<?> reply, int index) {
        return (Long) reply.get(index);
    }
}
