package dev.sluice.app.server;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.sluice.filters.config.ConnectionSettings;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.ServerChannelRecvByteBufAllocator;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.handler.codec.http2.Http2StreamChannel;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.AttributeKey;
import org.springframework.boot.reactor.netty.NettyServerCustomizer;
import reactor.netty.ConnectionObserver;
import reactor.netty.http.server.HttpServer;

/** Puts the deadlines and bounds on each connection and stream, of the gateway's port and of the admin port. */
final class ClientLimitsCustomizer implements NettyServerCustomizer {
    /** Set on the gateway's connections. The admin port has a limit apart, so that it answers during a flood. */
    static final AttributeKey<ConnectionLimit> GATEWAY_LIMIT =
            AttributeKey.valueOf(ClientLimitsCustomizer.class, "limit");

    private static final int ADMIN_CONNECTIONS = 200;
    private static final int FEW_CONNECTIONS = 128;
    private static final long AMPLE_UNSENT_BYTES = 512 * 1024;
    private static final long UNSENT_BYTES = 16 * 1024;

    private static final int ACCEPTS_IN_A_ROUND = 64;

    private final ConnectionSettings settings;
    private final ConnectionLimit adminLimit =
            new ConnectionLimit(ADMIN_CONNECTIONS, 2L * ADMIN_CONNECTIONS * ConnectionLimit.CONNECTION_BYTES);

    ClientLimitsCustomizer(ConnectionSettings settings) {
        this.settings = settings;
    }

    @Override
    public HttpServer apply(HttpServer server) {
        // On epoll, Netty would accept one connection in each round of its loop. While the loop is busy, a new caller
        // would then wait for seconds behind a burst.
        RecvByteBufAllocator accepts = new ServerChannelRecvByteBufAllocator()
                .respectMaybeMoreData(false)
                .maxMessagesPerRead(ACCEPTS_IN_A_ROUND);
        return server.option(ChannelOption.RECVBUF_ALLOCATOR, accepts)
                .doOnChannelInit((observer, channel, peer) -> boundConnection(channel))
                .childObserve((connection, state) -> {
                    // Under TLS, the protocol's handlers are not in place before this.
                    if (state == ConnectionObserver.State.CONNECTED) {
                        boundRequests(connection.channel());
                    }
                });
    }

    private void boundConnection(Channel channel) {
        ConnectionLimit limit = requireNonNullElse(channel.attr(GATEWAY_LIMIT).get(), adminLimit);
        if (channel instanceof EpollSocketChannel socket) {
            // The kernel would take megabytes for each slow reader, which count against a container's memory.
            socket.config().setTcpNotSentLowAt(limit.size() < FEW_CONNECTIONS ? AMPLE_UNSENT_BYTES : UNSENT_BYTES);
        }
        ClientConnection.addTo(channel, limit, settings);
    }

    private void boundRequests(Channel channel) {
        if (channel instanceof Http2StreamChannel stream) {
            ClientConnection.addTo(stream, settings);
            ClientConnection counted = requireNonNull(ClientConnection.of(stream));
            stream.pipeline().addFirst(new StreamHeaderLimit(counted, settings.maxHeaders()));
            UnreadStreamData.addTo(stream, counted);
        } else {
            ClientConnection connection = requireNonNull(ClientConnection.of(channel));
            DecoderFlowControl.addTo(channel, connection, settings.maxHeaders());
            if (channel.pipeline().get(SslHandler.class) != null) {
                connection.holdTls();
            }
        }
    }
}
