package dev.sluice.redis;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.lettuce.core.ClientOptions;
import io.lettuce.core.MaintNotificationsConfig;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisException;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SocketOptions;
import io.lettuce.core.TimeoutOptions;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.cluster.ClusterClientOptions;
import io.lettuce.core.cluster.ClusterTopologyRefreshOptions;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.cluster.SlotHash;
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
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Opens connections to a server, a Sentinel group or a cluster, all on one given event loop. Its methods block. */
final class Connector implements AutoCloseable {
    /** Short, so that an attempt into the void does not delay the one that will find Redis back. */
    static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(1);

    private final ClientResources resources;
    private final RedisClient client;
    private final RedisURI first;
    private final @Nullable RedisClusterClient cluster;
    private final @Nullable ClusterNodes clusterNodes;
    private final @Nullable Sentinels sentinels;
    private final List<Runnable> primaryListeners = new CopyOnWriteArrayList<>();
    private volatile @Nullable Server lastPrimary;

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
        this.first = uris.get(0);
        this.client = RedisClient.create(resources);
        client.setOptions(options);
        this.cluster = settings.cluster() ? clusterClient(uris, options) : null;
        List<Server> seeds = uris.stream()
                .map(uri -> new Server(uri.getHost(), uri.getPort()))
                .toList();
        this.clusterNodes = settings.cluster() ? new ClusterNodes(seeds, this::connect) : null;
        this.sentinels = first.getSentinels().isEmpty()
                ? null
                : new Sentinels(client, first, () -> primaryListeners.forEach(Runnable::run));
    }

    /**
     * A new connection to the one server that holds the key now. It follows no redirection, and never reconnects.
     *
     * @throws RedisException if there is none to be had
     */
    StatefulRedisConnection<byte[], byte[]> connectToPrimaryOf(byte[] key) {
        Server primary = slotMap().primaryOf(SlotHash.getSlot(key));
        StatefulRedisConnection<byte[], byte[]> connection = connect(primary);
        lastPrimary = primary;
        return connection;
    }

    /**
     * Whether no failover can be under way that would discard what the server of the last {@link #connectToPrimaryOf}
     * has taken. Only Sentinel leaves an old primary writable, so it is always true without.
     */
    boolean isPrimarySettled() {
        Server primary = lastPrimary;
        return sentinels == null || (primary != null && sentinels.agreeOn(primary));
    }

    boolean usesSentinel() {
        return sentinels != null;
    }

    /** The listener runs as soon as any Sentinel names a new primary. It must not block. */
    void onPrimaryChanged(Runnable listener) {
        primaryListeners.add(listener);
    }

    Session connect() {
        if (cluster != null) {
            cluster.refreshPartitions();
            StatefulRedisClusterConnection<byte[], byte[]> connection = cluster.connect(ByteArrayCodec.INSTANCE);
            dialShards(connection);
            return new Session(connection, connection.async());
        }
        StatefulRedisConnection<byte[], byte[]> connection = connect(slotMap().primaryOf(0));
        return new Session(connection, connection.async());
    }

    StatefulRedisPubSubConnection<byte[], byte[]> connectForMessages() {
        return cluster != null
                ? cluster.connectPubSub(ByteArrayCodec.INSTANCE)
                : client.connectPubSub(ByteArrayCodec.INSTANCE, uri(slotMap().primaryOf(0)));
    }

    @Override
    public void close() {
        if (sentinels != null) {
            sentinels.close();
        }
        if (cluster != null) {
            cluster.shutdown(Duration.ZERO, CONNECT_TIMEOUT);
        }
        client.shutdown(Duration.ZERO, CONNECT_TIMEOUT);
        resources.shutdown(0, 1, SECONDS);
    }

    private SlotMap slotMap() {
        if (clusterNodes != null) {
            return clusterNodes.slotMap();
        }
        return SlotMap.of(sentinels != null ? sentinels.primary() : new Server(first.getHost(), first.getPort()));
    }

    private StatefulRedisConnection<byte[], byte[]> connect(Server server) {
        return client.connect(ByteArrayCodec.INSTANCE, uri(server));
    }

    private RedisURI uri(Server server) {
        return first.getSocket() != null
                ? first
                : RedisURI.builder(first)
                        .withHost(server.host())
                        .withPort(server.port())
                        .build();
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

    private RedisClusterClient clusterClient(List<RedisURI> seeds, ClientOptions options) {
        RedisClusterClient made = RedisClusterClient.create(resources, seeds);
        made.setOptions(ClusterClientOptions.builder(options)
                // A slot may move to a node that has only just joined.
                .validateClusterNodeMembership(false)
                .topologyRefreshOptions(ClusterTopologyRefreshOptions.builder()
                        .adaptiveRefreshTriggersTimeout(Duration.ofSeconds(1))
                        .enablePeriodicRefresh(Duration.ofSeconds(30))
                        .build())
                .build());
        return made;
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
