package dev.sluice.benchmarks;

import dev.sluice.redis.fixture.Ports;
import java.time.Duration;
import java.util.Collections;
import java.util.PriorityQueue;
import java.util.Queue;
import reactor.core.publisher.Mono;
import reactor.netty.DisposableServer;
import reactor.netty.http.server.HttpServer;

/** An upstream with so many workers, each busy for a set time with a request. Others wait their turn. */
final class SlowService implements AutoCloseable {
    private final Queue<Long> freeAtNanos = new PriorityQueue<>();
    private final DisposableServer server;
    private volatile Duration work;

    SlowService(int workers, Duration work) {
        this.work = work;
        freeAtNanos.addAll(Collections.nCopies(workers, System.nanoTime()));
        server = HttpServer.create()
                .host("127.0.0.1")
                .port(Ports.free())
                .handle((request, response) ->
                        response.sendString(Mono.delay(turn()).map(done -> "ok")))
                .bindNow();
    }

    int port() {
        return server.port();
    }

    String url() {
        return "http://127.0.0.1:" + port();
    }

    void take(Duration newWork) {
        work = newWork;
    }

    private synchronized Duration turn() {
        long now = System.nanoTime();
        long done = Math.max(now, freeAtNanos.remove()) + work.toNanos();
        freeAtNanos.add(done);
        return Duration.ofNanos(done - now);
    }

    @Override
    public void close() {
        server.dispose();
    }
}
