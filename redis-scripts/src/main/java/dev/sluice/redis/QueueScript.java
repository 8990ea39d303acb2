package dev.sluice.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** The keys and the encoding of a call to {@code queue.lua}. */
final class QueueScript {
    private static final List<String> COMMON_KEYS =
            List.of("", "schedule", "heads", "totals", "tails", "dead", "leases", "outcomes", "common");

    /** An array in a reply. */
    record Reply(List<?> items) {
        String text(int index) {
            return new String((byte[]) items.get(index), UTF_8);
        }

        ByteBuffer bytes(int index) {
            return ByteBuffer.wrap((byte[]) items.get(index));
        }

        long number(int index) {
            return (Long) items.get(index);
        }

        Reply array(int index) {
            return new Reply((List<?>) items.get(index));
        }

        List<String> textsFrom(int first) {
            return IntStream.range(first, items.size()).mapToObj(this::text).toList();
        }
    }

    private final LuaScript script = LuaScript.queue();
    private final String prefix;
    private final byte[][] commonKeys;

    QueueScript(String keyPrefix) {
        this.prefix = keyPrefix + ":1:{queue}:";
        this.commonKeys = COMMON_KEYS.stream()
                .map(name -> (prefix + name).getBytes(UTF_8))
                .toArray(byte[][]::new);
    }

    /** The start of every key. It is also given where a call needs no stream or no ticket. */
    String prefix() {
        return prefix;
    }

    CompletableFuture<Reply> run(QueueConnection connection, String queue, String ticket, Object... arguments) {
        byte[][] keys = Arrays.copyOf(commonKeys, commonKeys.length + 2);
        keys[keys.length - 2] = queue.getBytes(UTF_8);
        keys[keys.length - 1] = ticket.getBytes(UTF_8);
        byte[][] encoded = new byte[arguments.length][];
        Arrays.setAll(
                encoded,
                i -> arguments[i] instanceof byte[] bytes
                        ? bytes
                        : arguments[i].toString().getBytes(UTF_8));
        return connection.run(script, keys, encoded).thenApply(Reply::new);
    }
}
