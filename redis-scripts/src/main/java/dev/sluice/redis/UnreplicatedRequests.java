package dev.sluice.redis;

import io.lettuce.core.RedisException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/**
 * Keeps the requests that only the primary has, while its replicas are away. If the primary fails too, a replica that
 * returns is promoted without them, so they are then stored again. Confined to its loop.
 */
final class UnreplicatedRequests {
    private static final int OVERHEAD_BYTES = 512;
    private static final int MAX_LOOKS = 1000;

    /** What can be done with one request, on a given connection. */
    interface Request {
        int bytes();

        /** Stores it unless it is there, also if its queue is full. */
        CompletableFuture<?> store(QueueConnection connection);

        CompletableFuture<Boolean> isDelivered(QueueConnection connection);
    }

    private final long maxBytes;
    private final DurabilityCheck durability;
    /** Each with the connection on which it was last stored, in order of arrival. */
    private final Map<Request, QueueConnection> kept = new LinkedHashMap<>();

    private long bytes;

    UnreplicatedRequests(long maxBytes, DurabilityCheck durability) {
        this.maxBytes = maxBytes;
        this.durability = durability;
    }

    void requireRoom() {
        if (bytes >= maxBytes) {
            throw new RedisException("no replica is connected, and this node has no room for more copies of requests");
        }
    }

    void keep(Request request, QueueConnection storedOn) {
        kept.put(request, storedOn);
        bytes += request.bytes() + OVERHEAD_BYTES;
    }

    /**
     * Stores again what another primary may lack, and forgets what has been replicated or delivered. It fails if the
     * connection's writes cannot be made safe.
     */
    CompletableFuture<Void> review(QueueConnection connection) {
        List<Request> all = List.copyOf(kept.keySet());
        return allOf(all.stream()
                        .filter(request -> kept.get(request) != connection)
                        .map(request -> request.store(connection).thenRun(() -> kept.replace(request, connection))))
                .thenCompose(stored -> durability.confirm(connection))
                .thenCompose(replicated -> {
                    if (replicated) {
                        all.forEach(this::forget);
                        return CompletableFuture.completedFuture(null);
                    }
                    return allOf(all.stream().limit(MAX_LOOKS).map(request -> forgetIfDelivered(request, connection)));
                });
    }

    private CompletableFuture<?> forgetIfDelivered(Request request, QueueConnection connection) {
        return request.isDelivered(connection).thenAccept(delivered -> {
            if (delivered) {
                forget(request);
            }
        });
    }

    private void forget(Request request) {
        if (kept.remove(request) != null) {
            bytes -= request.bytes() + OVERHEAD_BYTES;
        }
    }

    private static CompletableFuture<Void> allOf(Stream<CompletableFuture<?>> calls) {
        return CompletableFuture.allOf(calls.toArray(CompletableFuture<?>[]::new));
    }
}
