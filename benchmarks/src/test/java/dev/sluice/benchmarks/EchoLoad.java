package dev.sluice.benchmarks;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.app.fixture.Crowd;
import dev.sluice.app.fixture.EchoSocket;
import java.net.URI;
import java.util.concurrent.atomic.LongAdder;

/** WebSocket clients that each send a frame of 100 bytes, wait for its echo, and send the next. */
final class EchoLoad implements Work {
    private static final int CLIENTS = 16;
    private static final String FRAME = "x".repeat(100);

    @Override
    public long send(String origin, int seconds) {
        LongAdder count = new LongAdder();
        long end = System.nanoTime() + SECONDS.toNanos(seconds);
        Crowd.run(CLIENTS, client -> {
            try (EchoSocket socket = new EchoSocket(URI.create(origin).getPort(), "/socket")) {
                for (; System.nanoTime() < end; count.increment()) {
                    assertThat(socket.echo(FRAME)).isEqualTo(FRAME);
                }
            }
        });
        return count.sum();
    }
}
