package dev.sluice.redis;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.RedisURI;
import io.lettuce.core.api.StatefulConnection;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.codec.StringCodec;
import io.lettuce.core.pubsub.RedisPubSubAdapter;
import io.lettuce.core.pubsub.StatefulRedisPubSubConnection;
import io.lettuce.core.sentinel.RedisSentinelAsyncCommandsImpl;
import io.lettuce.core.sentinel.api.async.RedisSentinelAsyncCommands;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The connections to one Sentinel: one for questions, and one on which it announces failovers. Thread-safe. */
final class SentinelClient {
    /** The Sentinel that runs a failover names the new primary from the first of these on; the others, the second. */
    private static final String[] EVENTS = {"+promoted-slave", "+switch-master"};
    /** A Sentinel pings every second. A primary that has missed two may be about to be replaced. */
    private static final long MAX_SILENCE_MILLIS = 2000;

    private final RedisClient client;
    private final RedisURI uri;
    private final String group;
    private final Runnable announced;
    private @Nullable CompletableFuture<StatefulRedisConnection<String, String>> questions;
    private @Nullable CompletableFuture<StatefulRedisPubSubConnection<String, String>> events;
    private volatile boolean silent;

    /**
     * What a Sentinel says.
     *
     * @param epoch rises with each failover, so the highest is the latest word
     * @param settled whether no failover is under way, and the primary answers the Sentinel
     */
    record View(ServerAddress primary, long epoch, boolean settled) {}

    SentinelClient(RedisClient client, RedisURI uri, String group, Runnable announced) {
        this.client = client;
        this.uri = uri;
        this.group = group;
        this.announced = announced;
    }

    /** Whether the last question went unanswered. */
    boolean isSilent() {
        return silent;
    }

    /** Connects first if it must. The answer or the failure comes within twice the address's timeout. */
    CompletableFuture<View> ask() {
        CompletableFuture<StatefulRedisConnection<String, String>> used = connected();
        return used.thenCompose(this::view)
                .orTimeout(2 * uri.getTimeout().toNanos(), NANOSECONDS)
                .whenComplete((view, failure) -> {
                    silent = failure != null;
                    if (failure != null && !(failure.getCause() instanceof RedisCommandExecutionException)) {
                        disconnect(used);
                    }
                });
    }

    /** The epoch is read before the address, so that a new epoch never comes with an old address. */
    private CompletableFuture<View> view(StatefulRedisConnection<String, String> connection) {
        RedisSentinelAsyncCommands<String, String> commands =
                new RedisSentinelAsyncCommandsImpl<>(connection, StringCodec.UTF8);
        CompletableFuture<Map<String, String>> state = commands.master(group).toCompletableFuture();
        return state.thenCombine(commands.getMasterAddrByName(group), (fields, address) -> {
                    InetSocketAddress primary = (InetSocketAddress) address;
                    return new View(
                            new ServerAddress(primary.getHostString(), primary.getPort()),
                            Long.parseLong(requireNonNull(fields.get("config-epoch"))),
                            !requireNonNull(fields.get("flags")).contains("failover_in_progress")
                                    && Long.parseLong(requireNonNull(fields.get("last-ok-ping-reply")))
                                            <= MAX_SILENCE_MILLIS);
                })
                .orTimeout(uri.getTimeout().toNanos(), NANOSECONDS);
    }

    private synchronized CompletableFuture<StatefulRedisConnection<String, String>> connected() {
        if (questions != null && questions.isDone() && !isOpen(questions)) {
            disconnect(questions);
        }
        if (questions == null) {
            // Not connectSentinel, which logs a warning for each attempt that fails.
            questions = client.connectAsync(StringCodec.UTF8, uri).toCompletableFuture();
        } else if (questions.isDone() && events != null && events.isDone() && !isOpen(events)) {
            events.thenAccept(RedisConnections::close);
            events = null;
        }
        if (events == null) {
            events = questions.thenCompose(reached -> client.connectPubSubAsync(StringCodec.UTF8, uri));
            events.thenAccept(this::subscribe);
        }
        return questions;
    }

    private void subscribe(StatefulRedisPubSubConnection<String, String> connection) {
        connection.addListener(new RedisPubSubAdapter<>() {
            @Override
            public void message(String channel, String message) {
                announced.run();
            }
        });
        connection.async().subscribe(EVENTS);
    }

    private synchronized void disconnect(CompletableFuture<StatefulRedisConnection<String, String>> used) {
        if (used == questions) {
            used.thenAccept(RedisConnections::close);
            requireNonNull(events).thenAccept(RedisConnections::close);
            questions = null;
            events = null;
        }
    }

    private static boolean isOpen(CompletableFuture<? extends StatefulConnection<?, ?>> done) {
        return !done.isCompletedExceptionally() && done.join().isOpen();
    }
}
