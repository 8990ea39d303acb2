package dev.sluice.redis;

import dev.sluice.core.store.CounterId;
import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.RedisException;
import io.lettuce.core.pubsub.RedisPubSubAdapter;
import io.lettuce.core.pubsub.StatefulRedisPubSubConnection;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Hears other nodes announce freed slots. Without it waiters only ask again once a lease, so losing it is no outage. */
final class FreedSlotListener {
    private static final Logger LOG = LoggerFactory.getLogger(FreedSlotListener.class);

    private final RedisConnector connector;
    private final ShardTable shards;
    private final RedisKeys keys;
    private final Consumer<CounterId> listener;
    private @Nullable StatefulRedisPubSubConnection<byte[], byte[]> connection;
    /** The connection for calls to the same server. When that is replaced, this one is in doubt too. */
    private @Nullable RedisConnections companion;

    FreedSlotListener(RedisConnector connector, ShardTable shards, RedisKeys keys, Consumer<CounterId> listener) {
        this.connector = connector;
        this.shards = shards;
        this.keys = keys;
        this.listener = listener;
    }

    /** Subscribes on any shard that is up, unless it has: a cluster passes messages on. Blocks. */
    synchronized void listen() {
        List<Shard> up =
                shards.owners().stream().filter(shard -> shard.session != null).toList();
        if (connection != null && connection.isOpen() && up.stream().anyMatch(shard -> shard.session == companion)) {
            return;
        }
        close();
        if (up.isEmpty()) {
            return;
        }
        try {
            companion = up.get(0).session;
            connection = connector.connectForMessages(up.get(0).server);
            connection.addListener(new RedisPubSubAdapter<>() {
                @Override
                public void message(byte[] channel, byte[] key) {
                    listener.accept(keys.counter(key));
                }
            });
            connection.sync().subscribe(keys.freedChannel());
        } catch (RedisCommandExecutionException refused) {
            LOG.warn(
                    "Redis refused SUBSCRIBE ({}); requests that wait for a slot will be slow to notice other nodes' releases",
                    refused.getMessage());
        } catch (RedisException unreachable) {
            close();
        }
    }

    private void close() {
        if (connection != null) {
            RedisConnections.close(connection);
            connection = null;
        }
    }
}
