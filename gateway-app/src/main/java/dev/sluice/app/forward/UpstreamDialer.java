package dev.sluice.app.forward;

import static java.util.Objects.requireNonNull;

import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.logging.LogLevel;
import io.netty.handler.logging.LoggingHandler;
import io.netty.handler.proxy.ProxyHandler;
import io.netty.handler.ssl.ApplicationProtocolNames;
import io.netty.handler.ssl.SslHandler;
import io.netty.resolver.AddressResolverGroup;
import io.netty.resolver.NoopAddressResolverGroup;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.Promise;
import java.net.InetSocketAddress;
import java.util.function.Supplier;
import javax.net.ssl.SSLParameters;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.gateway.config.HttpClientProperties;
import org.springframework.util.function.SingletonSupplier;
import reactor.netty.http.Http11SslContextSpec;
import reactor.netty.http.Http2SslContextSpec;
import reactor.netty.http.HttpResources;
import reactor.netty.http.client.HttpClient;
import reactor.netty.resources.LoopResources;
import reactor.netty.tcp.SslProvider;
import reactor.netty.transport.NameResolverProvider;
import reactor.netty.transport.ProxyProvider;
import reactor.netty.transport.TransportConnector;

/** Opens connections to upstreams, with the proxy, TLS and wiretap that the stock client was configured with. */
class UpstreamDialer {

    private static final long UNSENT_BYTES = 32 * 1024;

    private final HttpClient client;
    private final HttpClientProperties properties;
    private final @Nullable ProxyProvider proxy;
    private final Supplier<SslProvider> tls;
    private final Supplier<AddressResolverGroup<?>> resolver = SingletonSupplier.of(() -> NameResolverProvider.builder()
            .build()
            .newNameResolverGroup(HttpResources.get(), LoopResources.DEFAULT_NATIVE));

    UpstreamDialer(HttpClient client, HttpClientProperties properties, boolean http2) {
        // An upstream that stops reading an upload may still have sent its answer.
        this.client = client.option(ChannelOption.AUTO_CLOSE, false);
        this.properties = properties;
        Supplier<ProxyProvider> proxies = client.configuration().proxyProviderSupplier();
        this.proxy = proxies == null ? null : proxies.get();
        SslProvider configured = client.configuration().sslProvider();
        this.tls = SingletonSupplier.of(() -> configured != null ? configured : usualTls(http2));
    }

    /** Cancelling the result closes the connection. */
    Future<UpstreamConnection> dial(Origin origin, int timeoutMillis, DialQueue queue) {
        Promise<UpstreamConnection> dialled = queue.loop().newPromise();
        queue.add(() -> {
            try {
                connect(origin, timeoutMillis, queue.loop(), dialled);
            } catch (RuntimeException e) {
                dialled.tryFailure(e);
            }
        });
        return dialled;
    }

    private void connect(Origin origin, int timeoutMillis, EventLoop loop, Promise<UpstreamConnection> dialled) {
        if (dialled.isCancelled()) {
            return;
        }
        InetSocketAddress address = origin.address();
        ProxyProvider through = proxy != null && proxy.shouldProxy(address) ? proxy : null;
        ChannelInitializer<Channel> initializer = new ChannelInitializer<>() {
            @Override
            protected void initChannel(Channel channel) {
                dialled.addListener(done -> {
                    if (done.isCancelled()) {
                        channel.close();
                    }
                });
                PausedReadGuard.addTo(channel);
                if (channel instanceof EpollSocketChannel socket) {
                    // The kernel would take megabytes of each upload for a slow upstream.
                    socket.config().setTcpNotSentLowAt(UNSENT_BYTES);
                }
                if (through != null) {
                    channel.pipeline().addLast(through.newProxyHandler());
                }
                if (origin.tls()) {
                    channel.pipeline().addLast(tlsHandler(channel, address, origin.webSocket()));
                }
                channel.pipeline().addLast(new Handshakes(dialled));
            }
        };
        TransportConnector.connect(
                        client.option(ChannelOption.CONNECT_TIMEOUT_MILLIS, timeoutMillis)
                                .configuration(),
                        address,
                        through != null ? NoopAddressResolverGroup.INSTANCE : resolver.get(),
                        initializer,
                        loop)
                .subscribe(channel -> {}, dialled::tryFailure);
    }

    private SslHandler tlsHandler(Channel channel, InetSocketAddress address, boolean http1Only) {
        SslHandler handler =
                tls.get().getSslContext().newHandler(channel.alloc(), address.getHostString(), address.getPort());
        tls.get().configure(handler);
        SSLParameters parameters = handler.engine().getSSLParameters();
        parameters.setEndpointIdentificationAlgorithm("HTTPS");
        if (http1Only && parameters.getApplicationProtocols().length > 0) {
            parameters.setApplicationProtocols(new String[] {ApplicationProtocolNames.HTTP_1_1});
        }
        handler.engine().setSSLParameters(parameters);
        return handler;
    }

    private static SslProvider usualTls(boolean http2) {
        SslProvider.GenericSslContextSpec<?> context =
                http2 ? Http2SslContextSpec.forClient() : Http11SslContextSpec.forClient();
        return SslProvider.builder().sslContext(context).build();
    }

    private UpstreamConnection wire(Channel channel, boolean http2) {
        if (properties.isWiretap()) {
            channel.pipeline().addLast(new LoggingHandler(HttpClient.class, LogLevel.DEBUG));
        }
        int maxHeaderBytes = (int) requireNonNull(properties.getMaxHeaderSize()).toBytes();
        if (http2) {
            return UpstreamConnection.http2(channel, maxHeaderBytes);
        }
        HttpDecoderConfig decoding = new HttpDecoderConfig()
                .setMaxChunkSize(DirectMemory.LARGEST_BUFFER_BYTES)
                .setMaxHeaderSize(maxHeaderBytes);
        if (properties.getMaxInitialLineLength() != null) {
            decoding.setMaxInitialLineLength(
                    (int) properties.getMaxInitialLineLength().toBytes());
        }
        return UpstreamConnection.http1(channel, decoding);
    }

    /** Waits until the connection can carry a request, and then makes way for the protocol's handlers. */
    private final class Handshakes extends ChannelInboundHandlerAdapter {
        private final Promise<UpstreamConnection> dialled;

        Handshakes(Promise<UpstreamConnection> dialled) {
            this.dialled = dialled;
        }

        @Override
        public void channelActive(ChannelHandlerContext context) {
            context.channel().config().setAutoRead(true);
            SslHandler secure = context.pipeline().get(SslHandler.class);
            ProxyHandler tunnel = context.pipeline().get(ProxyHandler.class);
            Future<?> ready = secure != null
                    ? secure.handshakeFuture()
                    : tunnel != null ? tunnel.connectFuture() : context.newSucceededFuture();
            ready.addListener(done -> {
                if (done.isSuccess()) {
                    context.pipeline().remove(this);
                    dialled.trySuccess(wire(
                            context.channel(),
                            secure != null && ApplicationProtocolNames.HTTP_2.equals(secure.applicationProtocol())));
                } else {
                    exceptionCaught(context, done.cause());
                }
            });
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            dialled.tryFailure(
                    cause instanceof DecoderException && cause.getCause() != null ? cause.getCause() : cause);
            context.close();
        }
    }
}
