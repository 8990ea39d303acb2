package dev.sluice.app.forward;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.app.fixture.SocketServer;
import dev.sluice.filters.request.ServerLoops;
import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFactory;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.SocketChannel;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import reactor.netty.http.HttpResources;

class PausedReadGuardTest {
    private static final int BYTES = 30_000;

    private final AtomicInteger received = new AtomicInteger();

    @Test
    void aPausedChannelStaysPausedWhenTheUpstreamClosesAndThenLosesNothing() {
        try (SocketServer upstream =
                new SocketServer(socket -> socket.getOutputStream().write(new byte[BYTES]))) {
            Channel channel = connectPaused(upstream.port());
            await().during(Duration.ofMillis(300)).until(() -> received.get() == 0);

            await().pollInterval(Duration.ofMillis(5)).until(() -> {
                channel.eventLoop()
                        .submit(() -> channel.config().setAutoRead(true))
                        .sync();
                return !channel.isActive();
            });
            assertThat(received).hasValue(BYTES);
        }
    }

    /** It pauses again after each read. */
    private Channel connectPaused(int port) {
        EventLoop loop = ServerLoops.next();
        return new Bootstrap()
                .group(loop)
                .channelFactory((ChannelFactory<SocketChannel>)
                        () -> HttpResources.get().onChannel(SocketChannel.class, loop.parent()))
                .option(ChannelOption.AUTO_READ, false)
                .handler(new SimpleChannelInboundHandler<ByteBuf>() {
                    @Override
                    public void handlerAdded(ChannelHandlerContext context) {
                        PausedReadGuard.addTo(context.channel());
                    }

                    @Override
                    protected void channelRead0(ChannelHandlerContext context, ByteBuf bytes) {
                        received.addAndGet(bytes.readableBytes());
                        context.channel().config().setAutoRead(false);
                    }
                })
                .connect("127.0.0.1", port)
                .syncUninterruptibly()
                .channel();
    }
}
