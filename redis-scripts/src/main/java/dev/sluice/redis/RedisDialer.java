package dev.sluice.redis;

import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisConnectionException;
import io.lettuce.core.RedisURI;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.pubsub.StatefulRedisPubSubConnection;
import io.lettuce.core.resource.SocketAddressResolver;
import io.netty.util.NetUtil;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.UnknownHostException;
import java.security.cert.CertificateException;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Opens a connection to a given server, with the configured credentials and TLS. Clusters and Sentinels announce IP
 * addresses, which certificates seldom name, so such a server may instead show a certificate for a configured host.
 * Thread-safe; it blocks.
 */
final class RedisDialer {
    /** Reads the host {@code name/address} as: connect to the address, and check its certificate for the name. */
    static final SocketAddressResolver RESOLVER = new SocketAddressResolver() {
        @Override
        public SocketAddress resolve(RedisURI uri) {
            int slash = uri.getHost() == null ? -1 : uri.getHost().indexOf('/');
            if (slash < 0) {
                return super.resolve(uri);
            }
            try {
                byte[] address =
                        NetUtil.createByteArrayFromIpAddressString(uri.getHost().substring(slash + 1));
                return new InetSocketAddress(
                        InetAddress.getByAddress(uri.getHost().substring(0, slash), address), uri.getPort());
            } catch (UnknownHostException e) {
                throw new IllegalArgumentException(e);
            }
        }
    };

    private final RedisClient client;
    private final RedisURI template;
    private final List<String> configuredNames;
    /** The name that last passed, or empty for a server's own address. It is tried first. */
    private volatile String acceptedName = "";

    RedisDialer(RedisClient client, List<RedisURI> uris) {
        this.client = client;
        this.template = uris.get(0);
        this.configuredNames = Stream.concat(uris.stream(), template.getSentinels().stream())
                .map(RedisURI::getHost)
                .filter(host -> host != null && !isAddress(host))
                .toList();
    }

    StatefulRedisConnection<byte[], byte[]> connect(ServerAddress server) {
        return dial(server, uri -> client.connect(ByteArrayCodec.INSTANCE, uri));
    }

    StatefulRedisPubSubConnection<byte[], byte[]> connectForMessages(ServerAddress server) {
        return dial(server, uri -> client.connectPubSub(ByteArrayCodec.INSTANCE, uri));
    }

    private <C> C dial(ServerAddress server, Function<RedisURI, C> open) {
        if (template.getSocket() != null) {
            return open.apply(template);
        }
        if (!template.isSsl() || !isAddress(server.host())) {
            return open.apply(uri(server.host(), server));
        }
        List<String> names = Stream.concat(Stream.of(acceptedName, ""), configuredNames.stream())
                .distinct()
                .toList();
        for (int i = 0; ; i++) {
            String name = names.get(i);
            try {
                C connection = open.apply(uri(name.isEmpty() ? server.host() : name + "/" + server.host(), server));
                acceptedName = name;
                return connection;
            } catch (RedisConnectionException e) {
                if (i == names.size() - 1 || !isAboutCertificate(e)) {
                    throw e;
                }
            }
        }
    }

    private RedisURI uri(String host, ServerAddress server) {
        return RedisURI.builder(template).withHost(host).withPort(server.port()).build();
    }

    private static boolean isAddress(String host) {
        return NetUtil.isValidIpV4Address(host) || NetUtil.isValidIpV6Address(host);
    }

    private static boolean isAboutCertificate(Throwable failure) {
        return failure instanceof CertificateException
                || (failure.getCause() != null && isAboutCertificate(failure.getCause()));
    }
}
