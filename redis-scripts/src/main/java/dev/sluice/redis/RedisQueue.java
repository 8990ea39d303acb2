package dev.sluice.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.DaemonThreads;
import dev.sluice.redis.QueueScript.Reply;
import io.lettuce.core.RedisException;
import io.netty.channel.EventLoop;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Supplier;

/**
 * The durable queues in Redis. They all lie in one cluster slot, so that their common size holds exactly. New requests
 * have a connection of their own, because waiting for a replica blocks it, and deliveries have another.
 */
public final class RedisQueue {
    private static final String FOREIGN =
            "Redis holds a backlog that was sealed with another secret: give each deployment its own"
                    + " sluice.key-prefix or, after a rotation, add the earlier secret to sluice.queue.old-secrets";

    /**
     * What all nodes of a deployment agree on.
     *
     * @param secretIds tell the secrets apart without showing them; the first is of the one that seals
     * @param durable whether a request counts as stored only once it would survive the loss of the primary
     */
    public record Options(List<String> secretIds, long maxBytes, boolean durable) {}

    public enum Acceptance {
        ADDED,
        REPEATED,
        /** The ticket is taken by a request with another fingerprint. */
        CONFLICT,
        KEY_FULL,
        ALL_FULL
    }

    public record Added(Acceptance acceptance, long ahead) {}

    public record Backlog(long length, boolean ticketIsKnown) {}

    /** The detail is the sealed outcome if delivered, and the reason if failed. */
    public record Status(String state, long ahead, ByteBuffer detail) {}

    public record Due(List<String> queues, Optional<Duration> next) {}

    private final QueueScript script;
    private final Options options;
    private final String secretIds;
    private final String node = UUID.randomUUID().toString();
    private final ExecutorService blockingThread =
            Executors.newSingleThreadExecutor(DaemonThreads.named("sluice-queue"));
    private final QueueConnector writes;
    private final QueueConnector deliveries;
    private final DurabilityCheck durability;
    private final UnreplicatedRequests unreplicated;
    private volatile long maxBytes;
    private volatile boolean foreign;

    RedisQueue(RedisConnector connector, EventLoop loop, RedisSettings settings, Options options) {
        this.script = new QueueScript(settings.keyPrefix());
        this.options = options;
        this.secretIds = String.join(" ", options.secretIds());
        this.maxBytes = options.maxBytes();
        Supplier<QueueConnection> dial = () -> new QueueConnection(
                connector.connectToPrimaryOf(script.prefix().getBytes(UTF_8)), loop, settings.timeout());
        this.writes = new QueueConnector(dial, blockingThread, loop);
        this.deliveries = new QueueConnector(dial, blockingThread, loop);
        this.durability = new DurabilityCheck(connector, blockingThread, loop, settings.timeout());
        this.unreplicated = new UnreplicatedRequests(Runtime.getRuntime().maxMemory() / 16, durability);
        connector.onPrimaryChanged(() -> {
            writes.disconnect();
            deliveries.disconnect();
        });
    }

    public String queueKey(CounterId counter) {
        return script.prefix() + "q:" + counter.toHex();
    }

    /** By a hash, so that the address of an outcome cannot be read out of Redis. */
    public String ticketKey(String ticket) {
        return script.prefix() + "t:" + CounterId.of(ticket).toHex();
    }

    /** Fails with the reason why no request can be stored at present, if there is one. Ask it every second or so. */
    public CompletableFuture<?> checkAccepting() {
        return writes.call(connection -> checkServer(connection)
                        .thenCompose(safe -> options.durable()
                                ? unreplicated.review(connection)
                                : CompletableFuture.completedFuture(null))
                        .thenRun(unreplicated::requireRoom))
                .thenRun(() -> {
                    if (foreign) {
                        throw new RedisException(FOREIGN);
                    }
                });
    }

    /** Stores a request, unless its ticket is taken. Added and repeated ones are durable when this completes. */
    public CompletableFuture<Added> add(
            String queue, String ticket, String route, byte[] request, String fingerprint, int maxEntries) {
        NewRequest adding = new NewRequest(queue, ticket, route, request, fingerprint);
        return writes.call(connection -> checkServer(connection)
                .thenRun(unreplicated::requireRoom)
                .thenCompose(safe -> adding.add(connection, maxEntries, maxBytes))
                .thenCompose(added -> confirm(added, adding, connection)));
    }

    public CompletableFuture<Backlog> backlog(String queue, Optional<String> ticket) {
        return run(queue, ticket.orElse(script.prefix()), "backlog")
                .thenApply(reply -> new Backlog(reply.number(0), reply.number(1) == 1));
    }

    public CompletableFuture<Optional<Status>> status(String ticket) {
        return run(script.prefix(), ticket, "status")
                .thenApply(reply -> reply.items().isEmpty()
                        ? Optional.empty()
                        : Optional.of(new Status(reply.text(0), reply.number(1), reply.bytes(2))));
    }

    /** None are due to this node while the backlog is another deployment's. */
    public CompletableFuture<Due> due(int most) {
        return run(script.prefix(), script.prefix(), "due", most, secretIds).thenApply(reply -> {
            foreign = reply.items().isEmpty();
            return foreign
                    ? new Due(List.of(), Optional.empty())
                    : new Due(
                            reply.textsFrom(1),
                            Optional.of(reply.number(0))
                                    .filter(millis -> millis >= 0)
                                    .map(Duration::ofMillis));
        });
    }

    /** Empty if another node was quicker. */
    public CompletableFuture<Optional<QueueLease>> take(String queue, Duration lease) {
        return run(queue, script.prefix(), "take", node, lease.toMillis())
                .thenApply(reply ->
                        reply.number(0) == 1 ? Optional.of(new QueueLease(this, queue, node)) : Optional.empty());
    }

    public QueueAdmin admin() {
        return new QueueAdmin(this);
    }

    String prefix() {
        return script.prefix();
    }

    String secretIds() {
        return secretIds;
    }

    long maxBytes() {
        return maxBytes;
    }

    CompletableFuture<Reply> run(String queue, String ticket, Object... arguments) {
        return deliveries.call(connection -> script.run(connection, queue, ticket, arguments));
    }

    void close() {
        writes.close();
        deliveries.close();
        blockingThread.shutdownNow();
    }

    private CompletableFuture<Added> confirm(Added added, NewRequest request, QueueConnection connection) {
        if (!options.durable()
                || (added.acceptance() != Acceptance.ADDED && added.acceptance() != Acceptance.REPEATED)) {
            return CompletableFuture.completedFuture(added);
        }
        return durability.confirm(connection).thenApply(replicated -> {
            if (!replicated && durability.mayHaveAbsentReplicas()) {
                unreplicated.keep(request, connection);
            }
            return added;
        });
    }

    /** The queues take half of Redis's memory at most, since a full Redis takes the limits' store away too. */
    private CompletableFuture<?> checkServer(QueueConnection connection) {
        if (!options.durable()) {
            return CompletableFuture.completedFuture(true);
        }
        return durability
                .check(connection)
                .thenAccept(info -> maxBytes = info.maxMemory() == 0
                        ? options.maxBytes()
                        : Math.min(options.maxBytes(), info.maxMemory() / 2));
    }

    private final class NewRequest implements UnreplicatedRequests.Request {
        private final String queue;
        private final String ticket;
        private final String route;
        private final byte[] sealed;
        private final String fingerprint;

        NewRequest(String queue, String ticket, String route, byte[] sealed, String fingerprint) {
            this.queue = queue;
            this.ticket = ticket;
            this.route = route;
            this.sealed = sealed;
            this.fingerprint = fingerprint;
        }

        CompletableFuture<Added> add(QueueConnection connection, int maxEntries, long room) {
            return script.run(connection, queue, ticket, "add", route, sealed, fingerprint, maxEntries, room, secretIds)
                    .thenApply(RedisQueue::added);
        }

        @Override
        public int bytes() {
            return sealed.length;
        }

        @Override
        public CompletableFuture<?> store(QueueConnection connection) {
            return add(connection, Integer.MAX_VALUE, 2 * maxBytes);
        }

        /** On the primary that took it, only an outcome is ever dropped. */
        @Override
        public CompletableFuture<Boolean> isDelivered(QueueConnection connection) {
            return script.run(connection, script.prefix(), ticket, "status")
                    .thenApply(reply -> reply.items().isEmpty() || reply.text(0).equals("delivered"));
        }
    }

    private static Added added(Reply reply) {
        if (reply.text(0).equals("other-secret")) {
            throw new RedisException(FOREIGN);
        }
        return new Added(
                Acceptance.valueOf(reply.text(0).toUpperCase(Locale.ROOT).replace('-', '_')), reply.number(1));
    }
}
