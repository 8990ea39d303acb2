package dev.sluice.benchmarks;

import dev.sluice.app.fixture.SocketServer;
import dev.sluice.redis.fixture.Processes;
import java.net.InetAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;

/** Stands in front of a port and delays what comes back. It can also swallow everything, like a broken network. */
final class DelayingProxy implements AutoCloseable {
    private final SocketServer server;
    private volatile boolean cut;

    DelayingProxy(int target, Duration delay) {
        server = new SocketServer(client -> {
            try (Socket far = new Socket(InetAddress.getLoopbackAddress(), target)) {
                client.setTcpNoDelay(true);
                far.setTcpNoDelay(true);
                CompletableFuture.runAsync(() -> copy(far, client, delay), task -> new Thread(task).start());
                copy(client, far, Duration.ZERO);
            }
        });
    }

    int port() {
        return server.port();
    }

    /** While cut, connections stay open and nothing gets through. */
    void cut(boolean broken) {
        cut = broken;
    }

    private void copy(Socket from, Socket to, Duration delay) {
        byte[] bytes = new byte[1 << 16];
        Processes.unchecked(() -> {
            try (to) {
                for (int count = from.getInputStream().read(bytes);
                        count > 0;
                        count = from.getInputStream().read(bytes)) {
                    LockSupport.parkNanos(delay.toNanos());
                    while (cut) {
                        Processes.sleep(10);
                    }
                    to.getOutputStream().write(bytes, 0, count);
                }
            }
            return null;
        });
    }

    @Override
    public void close() {
        server.close();
    }
}
