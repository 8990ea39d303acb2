package dev.sluice.app.forward;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.util.concurrent.MockTicker;
import io.netty.util.concurrent.Ticker;
import java.util.ArrayList;
import java.util.List;

/** Channels without sockets, on a clock that the test moves. When it closes, all its buffers must be released. */
final class FakeNetwork implements AutoCloseable {
    private final MockTicker clock = Ticker.newMockTicker();
    private final List<EmbeddedChannel> channels = new ArrayList<>();
    private final List<ByteBuf> buffers = new ArrayList<>();

    Peer open() {
        return new Peer();
    }

    ByteBuf buffer(String text) {
        ByteBuf buffer = Unpooled.buffer(text.length() + 1).writeBytes(text.getBytes(ISO_8859_1));
        buffers.add(buffer);
        return buffer;
    }

    void advance(long millis) {
        clock.advance(millis, MILLISECONDS);
        settle();
    }

    /** Each channel has a loop of its own, and a task on one may add a task to another. */
    void settle() {
        do {
            List.copyOf(channels).forEach(EmbeddedChannel::runPendingTasks);
        } while (channels.stream().anyMatch(EmbeddedChannel::hasPendingTasks));
    }

    @Override
    public void close() {
        List.copyOf(channels).forEach(EmbeddedChannel::finishAndReleaseAll);
        assertThat(buffers).as("unreleased buffers").noneMatch(buffer -> buffer.refCnt() > 0);
    }

    /** Whoever is at the far end of a channel. Its text has a character for each byte. */
    final class Peer {
        final EmbeddedChannel channel = EmbeddedChannel.builder().ticker(clock).build();
        private boolean reading = true;

        private Peer() {
            channels.add(channel);
            channel.pipeline().addFirst(new ChannelOutboundHandlerAdapter() {
                @Override
                public void flush(ChannelHandlerContext context) {
                    if (reading) {
                        context.flush();
                    }
                }
            });
        }

        void send(String text) {
            channel.writeInbound(buffer(text));
            settle();
        }

        /** What has arrived since the last call. */
        String received() {
            settle();
            StringBuilder text = new StringBuilder();
            for (ByteBuf part = channel.readOutbound(); part != null; part = channel.readOutbound()) {
                text.append(part.toString(ISO_8859_1));
                part.release();
            }
            return text.toString();
        }

        void stopReading() {
            reading = false;
        }

        void resumeReading() {
            reading = true;
            channel.flush();
            settle();
        }

        void hangUp() {
            channel.close();
            settle();
        }

        boolean isOpen() {
            return channel.isOpen();
        }

        boolean isHeldBack() {
            return !channel.config().isAutoRead();
        }
    }
}
