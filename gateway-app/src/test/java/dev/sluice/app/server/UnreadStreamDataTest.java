package dev.sluice.app.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.filters.config.ConnectionSettings;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.http2.DefaultHttp2DataFrame;
import io.netty.handler.codec.http2.DefaultHttp2Headers;
import io.netty.handler.codec.http2.DefaultHttp2HeadersFrame;
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.netty.handler.codec.http2.Http2MultiplexHandler;
import io.netty.handler.codec.http2.Http2StreamChannel;
import io.netty.handler.codec.http2.Http2StreamChannelBootstrap;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class UnreadStreamDataTest {
    private static final int ROOM = 100 * ConnectionLimit.CONNECTION_BYTES;
    private static final Duration MINUTE = Duration.ofMinutes(1);
    private static final ConnectionSettings SETTINGS = new ConnectionSettings(MINUTE, MINUTE, MINUTE, null, 200);

    private final List<Channel> streams = new ArrayList<>();
    private final EmbeddedChannel client =
            new EmbeddedChannel(Http2FrameCodecBuilder.forClient().build());
    private final EmbeddedChannel server = new EmbeddedChannel(
            Http2FrameCodecBuilder.forServer().build(),
            new Http2MultiplexHandler(new ChannelInitializer<Http2StreamChannel>() {
                @Override
                protected void initChannel(Http2StreamChannel stream) {
                    stream.config().setAutoRead(false);
                    ClientConnection.addTo(stream, SETTINGS);
                    UnreadStreamData.addTo(stream, ClientConnection.of(stream));
                    streams.add(stream);
                }
            }));

    @ParameterizedTest
    @CsvSource({"60, 1000, false, true", "60000, 1, false, false", "60000, 1, true, true"})
    void aStreamIsClosedOnceWhatWaitsOnItTakesTooMuch(int frames, int bytes, boolean isRead, boolean staysOpen) {
        ClientConnection.addTo(server, new ConnectionLimit(100, ROOM), SETTINGS);
        client.pipeline().addLast(new Http2MultiplexHandler(new ChannelInboundHandlerAdapter()));
        Channel upload = new Http2StreamChannelBootstrap(client)
                .open()
                .syncUninterruptibly()
                .getNow();
        upload.writeAndFlush(new DefaultHttp2HeadersFrame(
                new DefaultHttp2Headers().method("PUT").path("/")));
        carry();
        streams.get(0).config().setAutoRead(isRead);

        for (int i = 0; i < frames && streams.get(0).isOpen(); i++) {
            upload.writeAndFlush(new DefaultHttp2DataFrame(Unpooled.wrappedBuffer(new byte[bytes])));
            carry();
        }
        assertThat(streams.get(0).isOpen()).isEqualTo(staysOpen);
        server.finishAndReleaseAll();
        client.finishAndReleaseAll();
    }

    private void carry() {
        for (Object bytes = client.readOutbound(); bytes != null; bytes = client.readOutbound()) {
            server.writeInbound(bytes);
        }
    }
}
