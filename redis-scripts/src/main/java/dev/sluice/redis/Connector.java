package dev.sluice.redis;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.ClientOptions;
import io.lettuce.core.MaintNotificationsConfig;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SocketOptions;
import io.lettuce.core.TimeoutOptions;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.cluster.ClusterClientOptions;
import io.lettuce.core.cluster.ClusterTopologyRefreshOptions;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.cluster.api.StatefulRedisClusterConnection;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.pubsub.StatefulRedisPubSubConnection;
import io.lettuce.core.resource.ClientResources;
import io.lettuce.core.resource.EventLoopGroupProvider;
import io.lettuce.core.resource.NettyCustomizer;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.handler.flush.FlushConsolidationHandler;
import io.netty.util.concurrent.EventExecutorGroup;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.ImmediateEventExecutor;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Opens connections to a server, a Sentinel group or a cluster, all on one given event loop. Its methods block. */
final class Connector implements AutoCloseable {
    /** Short, so that an attempt into the void does not delay the one that will find Redis back. */
    static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(1);

    private final ClientResources resources;
    private final AbstractRedisClient client;

    Connector(RedisSettings settings, EventLoop loop) {
        this.resources = ClientResources.builder()
                .eventLoopGroupProvider(new BorrowedLoop(loop))
                .computationThreadPoolSize(2)
                .nettyCustomizer(new NettyCustomizer() {
                    @Override
                    public void afterChannelInitialized(Channel channel) {
                        // Calls that are made together, for a shard's slots or to the queues, leave in one write.
                        channel.pipeline().addFirst(new FlushConsolidationHandler(256, true));
                    }
                })
                .build();
        List<RedisURI> uris = settings.uris();
        for (RedisURI uri : uris) {
            uri.setTimeout(CONNECT_TIMEOUT);
        }
        ClientOptions options = ClientOptions.builder()
                // Also makes a broken connection reject commands. REJECT_COMMANDS would go further, and reject those
                // for a cluster node that is still being dialled.
                .autoReconnect(false)
                .timeoutOptions(TimeoutOptions.builder().timeoutCommands(false).build())
                .socketOptions(
                        SocketOptions.builder().connectTimeout(CONNECT_TIMEOUT).build())
                .maintNotificationsConfig(MaintNotificationsConfig.disabled())
                .sslOptions(settings.ssl())
                .build();
        this.client = settings.cluster() ? clusterClient(uris, options) : serverClient(uris.get(0), options);
    }

    Session connect() {
        if (client instanceof RedisClusterClient cluster) {
            cluster.refreshPartitions();
            StatefulRedisClusterConnection<byte[], byte[]> connection = cluster.connect(ByteArrayCodec.INSTANCE);
            dialShards(connection);
            return new Session(connection, connection.async());
        }
        StatefulRedisConnection<byte[], byte[]> connection = ((RedisClient) client).connect(ByteArrayCodec.INSTANCE);
        return new Session(connection, connection.async());
    }

    StatefulRedisPubSubConnection<byte[], byte[]> connectForMessages() {
        return client instanceof RedisClusterClient cluster
                ? cluster.connectPubSub(ByteArrayCodec.INSTANCE)
                : ((RedisClient) client).connectPubSub(ByteArrayCodec.INSTANCE);
    }

    @Override
    public void close() {
        client.shutdown(Duration.ZERO, CONNECT_TIMEOUT);
        resources.shutdown(0, 1, SECONDS);
    }

    /** So that no request pays for a handshake. A shard that cannot be reached fails its first call instead. */
    private static void dialShards(StatefulRedisClusterConnection<byte[], byte[]> connection) {
        CompletableFuture<?>[] dials = connection.getPartitions().stream()
                .filter(node -> !node.hasNoSlots())
                .map(node -> connection.getConnectionAsync(
                        node.getUri().getHost(), node.getUri().getPort()))
                .toArray(CompletableFuture[]::new);
        CompletableFuture.allOf(dials).handle((done, failure) -> true).join();
    }

    private RedisClient serverClient(RedisURI uri, ClientOptions options) {
        RedisClient server = RedisClient.create(resources, uri);
        server.setOptions(options);
        return server;
    }

    private RedisClusterClient clusterClient(List<RedisURI> seeds, ClientOptions options) {
        RedisClusterClient cluster = RedisClusterClient.create(resources, seeds);
        cluster.setOptions(ClusterClientOptions.builder(options)
                // A slot may move to a node that has only just joined.
                .validateClusterNodeMembership(false)
                .topologyRefreshOptions(ClusterTopologyRefreshOptions.builder()
                        .adaptiveRefreshTriggersTimeout(Duration.ofSeconds(1))
                        .enablePeriodicRefresh(Duration.ofSeconds(30))
                        .build())
                .build());
        return cluster;
    }

    /** Lends Lettuce a loop that belongs to someone else, so that replies arrive without a hop between threads. */
    private record BorrowedLoop(EventLoop loop) implements EventLoopGroupProvider {
        @Override
        @SuppressWarnings("unchecked") // Lettuce uses the result only as an EventLoopGroup.
        public <T extends EventLoopGroup> T allocate(Class<T> type) {
            return (T) loop;
        }

        @Override
        public int threadPoolSize() {
            return 1;
        }

        @Override
        public Future<Boolean> release(EventExecutorGroup group, long quietPeriod, long timeout, TimeUnit unit) {
            return shutdown(quietPeriod, timeout, unit);
        }

        @Override
        public Future<Boolean> shutdown(long quietPeriod, long timeout, TimeUnit unit) {
            return ImmediateEventExecutor.INSTANCE.newSucceededFuture(true);
        }
    }
}
