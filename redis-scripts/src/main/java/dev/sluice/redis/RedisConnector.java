package dev.sluice.redis;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.lettuce.core.ClientOptions;
import io.lettuce.core.MaintNotificationsConfig;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisException;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SocketOptions;
import io.lettuce.core.TimeoutOptions;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.cluster.SlotHash;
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
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds the primaries of a server, a Sentinel group or a cluster, and connects to them on one event loop. It blocks. */
final class RedisConnector implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(RedisConnector.class);
    /** Short, so that an attempt into the void does not delay the one that will find Redis back. */
    static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(1);
    /** For TCP, TLS and the first commands. */
    private static final int ROUND_TRIPS_TO_CONNECT = 6;

    private final ClientResources resources;
    private final RedisClient client;
    private final RedisDialer dialer;
    private final ServerAddress configured;
    private final ClusterTopology clusterNodes;
    private final List<PasswordFile> passwordFiles;
    private final @Nullable SentinelWatcher sentinels;
    private final List<Runnable> primaryListeners = new CopyOnWriteArrayList<>();
    private volatile @Nullable ServerAddress lastPrimary;
    private volatile boolean isCluster;
    private volatile boolean mayBeCluster;

    RedisConnector(RedisSettings settings, EventLoop loop) {
        this.resources = ClientResources.builder()
                .eventLoopGroupProvider(new BorrowedLoop(loop))
                .computationThreadPoolSize(2)
                .socketAddressResolver(RedisDialer.RESOLVER)
                .nettyCustomizer(new NettyCustomizer() {
                    @Override
                    public void afterChannelInitialized(Channel channel) {
                        // Calls that are made together, for a shard's slots or to the queues, leave in one write.
                        channel.pipeline().addFirst(new FlushConsolidationHandler(256, true));
                    }
                })
                .build();
        List<RedisURI> uris = settings.uris();
        Duration handshake = atLeastConnectTimeout(settings.timeout().multipliedBy(ROUND_TRIPS_TO_CONNECT));
        uris.forEach(uri -> uri.setTimeout(handshake));
        this.client = RedisClient.create(resources);
        client.setOptions(options(settings));
        this.dialer = new RedisDialer(client, uris);
        List<ServerAddress> seeds = uris.stream()
                .map(uri -> new ServerAddress(requireNonNullElse(uri.getHost(), "localhost"), uri.getPort()))
                .toList();
        this.configured = seeds.get(0);
        this.isCluster = settings.cluster();
        this.clusterNodes = new ClusterTopology(seeds, dialer::connect);
        RedisURI first = uris.get(0);
        this.sentinels = first.getSentinels().isEmpty()
                ? null
                : new SentinelWatcher(client, first, () -> primaryListeners.forEach(Runnable::run));
        this.passwordFiles = Stream.concat(Stream.of(first), first.getSentinels().stream())
                .map(RedisURI::getCredentialsProvider)
                .filter(PasswordFile.class::isInstance)
                .map(PasswordFile.class::cast)
                .distinct()
                .toList();
    }

    /**
     * A new connection to the one server that holds the key now. It follows no redirection, and never reconnects.
     *
     * @throws RedisException if there is none to be had
     */
    StatefulRedisConnection<byte[], byte[]> connectToPrimaryOf(byte[] key) {
        ServerAddress primary = slotMap().primaryOf(SlotHash.getSlot(key));
        StatefulRedisConnection<byte[], byte[]> connection = connect(primary);
        lastPrimary = primary;
        return connection;
    }

    /**
     * Whether no failover can be under way that would discard what the server of the last {@link #connectToPrimaryOf}
     * has taken. Only Sentinel leaves an old primary writable, so it is always true without.
     */
    boolean isPrimarySettled() {
        ServerAddress primary = lastPrimary;
        return sentinels == null || (primary != null && sentinels.agreeOn(primary));
    }

    boolean usesSentinel() {
        return sentinels != null;
    }

    /** The listener runs as soon as any Sentinel names a new primary. It must not block. */
    void onPrimaryChanged(Runnable listener) {
        primaryListeners.add(listener);
    }

    /** The primaries as they are now. Throws {@link RedisException} if nobody says. */
    HashSlotMap slotMap() {
        if (sentinels != null) {
            return HashSlotMap.of(sentinels.primary());
        }
        if (isCluster) {
            return clusterNodes.slotMap();
        }
        return mayBeCluster ? clusterOrProxy() : HashSlotMap.of(configured);
    }

    /** One shard, or a proxy that hides its shards, is reached by the address that is known to work. */
    private HashSlotMap clusterOrProxy() {
        try {
            HashSlotMap shown = clusterNodes.slotMap();
            if (shown.isSharded()) {
                isCluster = true;
                return shown;
            }
        } catch (RedisException unanswered) {
            LOG.debug("{} does not show a cluster's slots", configured, unanswered);
        }
        return HashSlotMap.of(configured);
    }

    /** The one configured server has answered as a sharded Redis does, so it may be one node of a cluster. */
    void mayBeCluster() {
        mayBeCluster = true;
    }

    StatefulRedisConnection<byte[], byte[]> connect(ServerAddress server) {
        reloadPasswords();
        return dialer.connect(server);
    }

    StatefulRedisPubSubConnection<byte[], byte[]> connectForMessages(ServerAddress server) {
        return dialer.connectForMessages(server);
    }

    void reloadPasswords() {
        passwordFiles.forEach(PasswordFile::reload);
    }

    @Override
    public void close() {
        if (sentinels != null) {
            sentinels.close();
        }
        client.shutdown(Duration.ZERO, CONNECT_TIMEOUT);
        resources.shutdown(0, 1, SECONDS);
    }

    private static ClientOptions options(RedisSettings settings) {
        return ClientOptions.builder()
                // Also makes a broken connection reject commands.
                .autoReconnect(false)
                .reauthenticateBehavior(ClientOptions.ReauthenticateBehavior.ON_NEW_CREDENTIALS)
                .timeoutOptions(TimeoutOptions.builder().timeoutCommands(false).build())
                .socketOptions(SocketOptions.builder()
                        .connectTimeout(atLeastConnectTimeout(settings.timeout()))
                        .build())
                .maintNotificationsConfig(MaintNotificationsConfig.disabled())
                .sslOptions(settings.ssl())
                .build();
    }

    private static Duration atLeastConnectTimeout(Duration wanted) {
        return Collections.max(List.of(CONNECT_TIMEOUT, wanted));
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
